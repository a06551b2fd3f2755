#include "pmp/hang/report/describe_thread.h"

#include "collapse/analysis/label.h"
#include "pmp/hang/program_frames.h"

#include <string.h>

enum { LONGEST_COMMAND = 100 };

void describe_command(struct text *out, const struct snapshot *snapshot,
                      const struct snapshot_process *process)
{
    const char *command = snapshot_text(snapshot, process->command);
    size_t len = strnlen(command, LONGEST_COMMAND);
    while ((command[len] & 0xc0) == 0x80)
        len++;
    text_printf(out, "%.*s%s", (int)len, command, command[len] ? "..." : "");
}

bool process_has_own_title(const struct snapshot *snapshot, const struct snapshot_process *process)
{
    const struct snapshot_process *first = snapshot->processes.data;
    return process->is_target && process->command && process->command != first->command &&
           strcmp(snapshot_text(snapshot, process->command), process->name) != 0;
}

void describe_holder(struct text *out, const struct snapshot *snapshot, struct holder holder,
                     bool introduces)
{
    const struct snapshot_process *process = snapshot_process(snapshot, holder.pid);
    const struct snapshot_thread *thread = snapshot_thread(snapshot, holder.tid);
    if (!process) {
        text_printf(out, "pid %d", holder.pid);
        return;
    }
    bool is_one_of_many = holder.tid && process->thread_count > 1;
    text_printf(out, "%s (",
                is_one_of_many && thread ? snapshot_thread_name(thread) : process->name);
    if (is_one_of_many)
        text_printf(out, "tid %d%s", holder.tid, process->is_target ? "" : " of ");
    if (!is_one_of_many || !process->is_target)
        text_printf(out, "pid %d", holder.pid);
    if (introduces && !process->is_target && process->command &&
        strcmp(snapshot_text(snapshot, process->command), process->name) != 0) {
        text_printf(out, ": ");
        describe_command(out, snapshot, process);
    }
    text_printf(out, ")");
}

void describe_thread(struct text *out, const struct snapshot *snapshot,
                     const struct snapshot_thread *thread, bool introduces)
{
    describe_holder(out, snapshot, (struct holder){thread->pid, thread->tid}, introduces);
}

void describe_place(struct text *out, const struct profile *profile, stack_id stack)
{
    stack_id head = stack_head(profile, stack);
    const struct frame *frame = profile_leaf(profile, head);
    text_printf(out, "%s", stack_function(profile, head));
    if (frame->line) {
        label_append_line(out, profile_text(profile, frame->file), frame->line);
        return;
    }
    // An address alone tells a reader nothing.
    while (head && profile_leaf(profile, head)->kind != FRAME_CODE)
        head = profile_parent(profile, head);
    if (frame->kind == FRAME_UNNAMED && head && stack_is_programs(profile, head))
        text_printf(out, " (under %s)", stack_function(profile, head));
}

void describe_place_after(struct text *out, const char *before, const struct profile *profile,
                          stack_id stack)
{
    if (!stack)
        return;
    text_printf(out, "%s", before);
    describe_place(out, profile, stack);
}
