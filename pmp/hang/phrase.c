#include "pmp/hang/phrase.h"

#include <string.h>

enum { MOST_HOLDERS = 3, LONGEST_COMMAND = 100 };

void phrase_command(struct text *out, const struct hang_process *process)
{
    const char *command = text_str(&process->command);
    size_t len = strnlen(command, LONGEST_COMMAND);
    while ((command[len] & 0xc0) == 0x80)
        len++;
    text_printf(out, "%.*s%s", (int)len, command, command[len] ? "..." : "");
}

void phrase_holder(struct text *out, const struct hang *hang, struct holder holder, bool introduces)
{
    const struct hang_process *process = (void *)int_map_get(&hang->process_by_pid, holder.pid);
    const struct hang_thread *thread = roster_find(hang, holder);
    if (!process) {
        text_printf(out, "pid %d", holder.pid);
        return;
    }
    bool is_one_of_many = holder.tid && process->thread_count > 1;
    text_printf(out, "%s (", is_one_of_many && thread ? thread->name : process->name);
    if (is_one_of_many)
        text_printf(out, "tid %d%s", holder.tid, process->is_target ? "" : " of ");
    if (!is_one_of_many || !process->is_target)
        text_printf(out, "pid %d", holder.pid);
    const char *command = text_str(&process->command);
    if (introduces && !process->is_target && *command && strcmp(command, process->name) != 0) {
        text_printf(out, ": ");
        phrase_command(out, process);
    }
    text_printf(out, ")");
}

void phrase_thread(struct text *out, const struct hang *hang, const struct hang_thread *thread,
                   bool introduces)
{
    phrase_holder(out, hang, (struct holder){thread->process->pid, thread->tid}, introduces);
}

void phrase_subject(struct text *out, const struct hang *hang, const struct hang_thread *thread,
                    size_t count)
{
    if (count == 1)
        phrase_thread(out, hang, thread, false);
    else
        text_printf(out, "%zu threads", count);
    text_printf(out, " ");
}

void phrase_wait(struct text *out, const struct hang *hang, const struct hang_thread *thread,
                 bool introduces)
{
    const struct wait *wait = &thread->wait;
    size_t count = wait->holders.len;
    text_printf(out, "%s", text_str(&wait->detail));
    for (size_t i = 0; i < count && i < MOST_HOLDERS; i++) {
        text_printf(out, "%s ",
                    !i              ? wait_traits[wait->kind].relation
                    : i + 1 < count ? ","
                                    : " and");
        if (wait->holders.data[i].tid == thread->tid)
            text_printf(out, "itself");
        else
            phrase_holder(out, hang, wait->holders.data[i], introduces);
    }
    if (count > MOST_HOLDERS)
        text_printf(out, " and %zu more", count - MOST_HOLDERS);
    if (!wait->owner_is_gone)
        return;
    text_printf(out, ", whose owner ");
    if (wait->gone_owner)
        text_printf(out, "(tid %d%s) ", wait->gone_owner,
                    thread->process->is_nested ? " in its own pid namespace" : "");
    text_printf(out, "%s",
                wait->is_certain ? "has exited, or was left behind by a fork"
                                 : "has exited, or is out of pmp's sight");
}

void phrase_timeout(struct text *out, const struct hang_thread *thread)
{
    const struct wait *wait = &thread->wait;
    if (!wait->is_timed || wait->timeout_s < 0) {
        if (timeout_is_visible(thread))
            text_printf(out, "%s", wait->is_timed ? "with a timeout" : "no timeout");
        return;
    }
    text_printf(out, "%s%.*f s%s", wait->is_deadline ? "" : "timeout ",
                wait->timeout_s >= 10 || wait->timeout_s == (int)wait->timeout_s ? 0
                : wait->timeout_s >= 0.1                                         ? 1
                : wait->timeout_s >= 0.001                                       ? 3
                                                                                 : 6,
                wait->timeout_s, wait->is_deadline ? " left" : "");
}

void phrase_place(struct text *out, const struct hang *hang, const struct hang_thread *thread)
{
    const struct profile *profile = hang->profile;
    stack_id head = stack_head(profile, thread->stack);
    const struct frame *frame = profile_leaf(profile, head);
    text_printf(out, "%s", stack_function(profile, head));
    if (frame->line) {
        text_printf(out, " (%s:%u)", path_basename(profile_text(profile, frame->file)),
                    frame->line);
        return;
    }
    // An address alone tells a reader nothing.
    while (head && profile_leaf(profile, head)->kind != FRAME_CODE)
        head = profile_parent(profile, head);
    if (frame->kind == FRAME_UNNAMED && head && stack_is_programs(profile, head))
        text_printf(out, " (under %s)", stack_function(profile, head));
}

static void append_place(struct text *out, const char *before, const struct hang *hang,
                         const struct hang_thread *thread)
{
    if (!thread->stack)
        return;
    text_printf(out, "%s", before);
    phrase_place(out, hang, thread);
}

void phrase_doing(struct text *out, const struct hang *hang, const struct hang_thread *thread,
                  size_t count, bool introduces)
{
    const char *is = count == 1 ? "is" : "are", *waits = count == 1 ? "waits" : "wait";
    bool is_held = thread->state == STATE_STOPPED || thread->process->is_frozen;
    const char *held = thread->process->is_frozen ? "frozen" : "stopped";
    if (!thread->wait.kind) {
        text_printf(out, "%s %s", is,
                    is_held                                 ? held
                    : thread->state != STATE_RUNNING        ? "in a wait that pmp cannot see"
                    : thread->activity == ACTIVITY_SPINNING ? "spinning"
                                                            : "running");
        append_place(out, " in ", hang, thread);
        return;
    }
    if (is_held)
        text_printf(out, "%s %s, and ", is, held);
    text_printf(out, "%s%s", waits,
                thread->state == STATE_DISK && !is_held ? " uninterruptibly" : "");
    // "in fsync on /log, called from flush" reads better than two "in"s.
    bool names_call = text_starts_with(text_str(&thread->wait.detail), "in ");
    if (!names_call)
        append_place(out, " in ", hang, thread);
    text_printf(out, " ");
    phrase_wait(out, hang, thread, introduces);
    if (names_call)
        append_place(out, ", called from ", hang, thread);
}

bool waits_are_same(const struct hang_thread *a, const struct hang_thread *b)
{
    const struct wait *x = &a->wait, *y = &b->wait;
    return x->kind == y->kind && strcmp(text_str(&x->detail), text_str(&y->detail)) == 0 &&
           x->holders.len == y->holders.len &&
           (!x->holders.len ||
            memcmp(x->holders.data, y->holders.data, x->holders.len * sizeof(struct holder)) == 0);
}
