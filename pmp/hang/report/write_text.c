#include "pmp/hang/report/write_text.h"

#include "pmp/hang/program_frames.h"
#include "pmp/hang/report/describe_crash.h"
#include "pmp/hang/report/describe_movement.h"
#include "pmp/hang/report/describe_origin.h"
#include "pmp/hang/report/describe_tasks.h"
#include "pmp/hang/report/describe_thread.h"
#include "pmp/hang/report/describe_wait.h"
#include "pmp/hang/report/verdict.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_PROCESSES = 3,
    MOST_NAMES = 4,
    MOST_WAITS = 3,
    FEWEST_FOLDED = 3,
    MOST_TASK_GROUPS = 40
};
enum { NAME_COLUMN = 44, WIDEST_COLUMN = 72 };

struct page {
    const struct snapshot *snapshot;
    FILE *out;
    int columns;
    const char *bold, *faint, *plain;
    struct text line;
};

// Folds at spaces; what is carried over is indented further than any line of its own.
static void write_folded(const struct page *page, const char *style, const char *line, size_t len)
{
    enum { HANGING = 4, NARROWEST = 40 };
    size_t indent = strspn(line, " ") + HANGING;
    size_t room = page->columns >= NARROWEST ? (size_t)page->columns : SIZE_MAX;
    fputs(style, page->out);
    while (len > room) {
        const char *space = memrchr(line, ' ', room + 1);
        if (!space || space < line + indent)
            space = memchr(line + room, ' ', len - room);
        if (!space)
            break;
        fprintf(page->out, "%.*s\n%*s", (int)(space - line), line, (int)indent, "");
        len -= space + 1 - line;
        line = space + 1;
        room = page->columns - indent;
    }
    fprintf(page->out, "%.*s%s\n", (int)len, line, *style ? page->plain : "");
}

static void end_line(struct page *page, const char *style)
{
    write_folded(page, style, text_str(&page->line), page->line.len);
    text_clear(&page->line);
}

static void write_verdict(struct page *page, const struct judgement *judgement)
{
    CLEANUP(text_deinit) struct text verdict = {0};
    verdict_describe(&verdict, judgement);
    for (const char *line = text_str(&verdict); *line;) {
        size_t len = strcspn(line, "\n");
        write_folded(page, *line == ' ' ? "" : page->bold, line, len);
        line += len + (line[len] == '\n');
    }
}

static size_t count_targets(const struct snapshot *snapshot)
{
    size_t count = 0;
    vec_each(process, &snapshot->processes)
        count += process->is_target;
    return count;
}

static void write_targets(struct page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    size_t count = 0;
    if (snapshot->watched_ns)
        text_printf(&page->line, "Watched for %.1f s: ", (double)snapshot->watched_ns / 1e9);
    else
        text_printf(&page->line, snapshot->origin.is_core ? "Core of " : "One look at ");
    vec_each(process, &snapshot->processes) {
        if (!process->is_target || ++count > MOST_PROCESSES)
            continue;
        text_printf(&page->line, "%spid %d (", count > 1 ? ", " : "", process->pid);
        if (process->command)
            describe_command(&page->line, snapshot, process);
        else
            text_printf(&page->line, "%s", process->name);
        text_printf(&page->line, ")");
    }
    if (count > MOST_PROCESSES)
        text_printf(&page->line, " and %zu more", count - MOST_PROCESSES);
    end_line(page, page->faint);
    describe_origin(&page->line, snapshot);
    if (page->line.len)
        end_line(page, page->faint);
}

static void write_activities(struct page *page, const judged_list *threads)
{
    static const char *const words[ACTIVITY_COUNT] = {
        "blocked", "waking only to return to the same wait", "spinning in one place", "working"};
    size_t counts[ACTIVITY_COUNT] = {0};
    vec_each(thread, threads)
        counts[(*thread)->activity]++;
    const char *before = ":";
    for (int i = ACTIVITY_COUNT - 1; i >= 0; i--) {
        if (counts[i] == threads->len)
            text_printf(&page->line, ": %s", words[i]);
        else if (counts[i])
            text_printf(&page->line, "%s %zu %s", before, counts[i], words[i]);
        before = counts[i] ? "," : before;
    }
}

static void write_heading(struct page *page, const struct thread_group *group)
{
    const struct judged_thread *first = group->threads.data[0];
    text_printf(&page->line, "%zu thread%s", group->threads.len, plural(group->threads.len));
    if (process_has_own_title(page->snapshot, first->process)) {
        bool is_shared = true;
        vec_each(thread, &group->threads)
            is_shared &= (*thread)->process->command == first->process->command;
        text_printf(&page->line, is_shared ? " of \"" : " of the like of \"");
        describe_command(&page->line, page->snapshot, first->process);
        text_printf(&page->line, "\"");
    } else if (count_targets(page->snapshot) > 1) {
        text_printf(&page->line, " of %s", first->process->name);
    }
    describe_place_after(&page->line, " in ", page->snapshot->profile, first->seen->stack);
    bool is_core = page->snapshot->origin.is_core;
    const char *plight = first->process->is_frozen             ? "frozen"
                         : first->seen->state == STATE_STOPPED ? "stopped"
                         : first->is_only_likely               ? "likely deadlocked"
                         : first->is_deadlocked                ? "deadlocked"
                         : !is_core                            ? NULL
                         : first->seen->state == STATE_UNKNOWN ? "the kernel's own"
                         : first->wait.kind                    ? "waiting"
                                                               : "running";
    if (plight)
        text_printf(&page->line, ": %s", plight);
    else
        write_activities(page, &group->threads);
    if (first->has_crashed)
        text_printf(&page->line, ", got %s",
                    crash_signal_name(page->snapshot->crash.signal) ?: "the signal");
    if (first->seen->movement)
        text_printf(&page->line, ", %s", movement_words(first->seen->movement, group->threads.len));
    if (first->seen->state == STATE_DISK && !first->process->is_frozen)
        text_printf(&page->line, ", in D state");
    if (first->lock_waiters && !first->is_deadlocked)
        text_printf(&page->line, ", holding a lock that is waited for");
    end_line(page, page->bold);
}

// "worker (tids 812-840, 845)", for each name.
static void write_members(struct page *page, const judged_list *threads)
{
    CLEANUP(free_ptr) bool *is_listed = mem_zeroed(threads->len, sizeof(*is_listed));
    const struct judged_thread *const *members = threads->data;
    size_t names = 0;
    for (size_t i = 0; i < threads->len; i++) {
        if (is_listed[i])
            continue;
        // Past a few names, the rest are listed together.
        bool takes_all = ++names > MOST_NAMES && i + 1 < threads->len;
        CLEANUP(vec_deinit) pid_list tids = {0};
        for (size_t j = i; j < threads->len; j++) {
            if (!is_listed[j] &&
                (takes_all || strcmp(members[i]->seen->name, members[j]->seen->name) == 0)) {
                is_listed[j] = true;
                vec_push(&tids, members[j]->seen->tid);
            }
        }
        const char *name = takes_all ? "others" : members[i]->seen->name;
        text_printf(&page->line, "%s%s%stid%s", names > 1 ? ", " : "  ", name, *name ? " (" : "",
                    plural(tids.len));
        for (size_t j = 0, last; j < tids.len; j = last + 1) {
            for (last = j; last + 1 < tids.len && tids.data[last + 1] == tids.data[last] + 1;)
                last++;
            text_printf(&page->line, "%s %d", j ? "," : "", tids.data[j]);
            if (last > j)
                text_printf(&page->line, "-%d", tids.data[last]);
        }
        text_printf(&page->line, "%s", *name ? ")" : "");
    }
    end_line(page, "");
}

static void write_wait(struct page *page, const struct judged_thread *thread, size_t count,
                       size_t total)
{
    struct text *line = &page->line;
    if (count == total)
        text_printf(line, "  waiting ");
    else if (count == 1)
        text_printf(line, "  tid %d waiting ", thread->seen->tid);
    else
        text_printf(line, "  %zu waiting ", count);
    describe_wait(line, page->snapshot, thread, true);
    CLEANUP(text_deinit) struct text timeout = {0};
    describe_timeout(&timeout, &thread->wait);
    const char *call = syscall_name(thread->seen->blocked.call.number);
    if (call)
        text_printf(line, " [%s%s%s]", call, timeout.len ? ", " : "", text_str(&timeout));
    end_line(page, "");
}

static void write_waits(struct page *page, const judged_list *threads)
{
    const struct judged_thread *examples[MOST_WAITS];
    size_t counts[MOST_WAITS] = {0}, distinct = 0, others = 0;
    vec_each(thread, threads) {
        size_t i = 0;
        while (i < distinct && !threads_share_wait(examples[i], *thread))
            i++;
        if (i == distinct && i < MOST_WAITS)
            examples[distinct++] = *thread;
        *(i < MOST_WAITS ? &counts[i] : &others) += 1;
    }
    for (size_t i = 0; i < distinct && (!others || i < 1 || counts[i] > 1); i++) {
        write_wait(page, examples[i], counts[i], threads->len);
        counts[i] = 0;
    }
    for (size_t i = 0; i < distinct; i++)
        others += counts[i];
    if (others)
        fprintf(page->out, "  %zu more in waits of that kind; --json has each\n", others);
}

// A language's names, with their packages and classes, are longer than most of C's.
static int name_column(const struct profile *profile, stack_id stack)
{
    int column = NAME_COLUMN;
    for (stack_id at = stack; at; at = profile_parent(profile, at)) {
        int width = (int)text_characters(stack_function(profile, at));
        if (profile_leaf(profile, at)->is_language && width > column && width <= WIDEST_COLUMN)
            column = width;
    }
    return column;
}

static void write_frame(struct page *page, stack_id at, int column)
{
    const struct profile *profile = page->snapshot->profile;
    const struct frame *frame = profile_leaf(profile, at);
    const char *file = profile_text(profile, frame->file), *name = stack_function(profile, at);
    bool is_faint = !stack_is_programs(profile, at);
    if (frame->line || (frame->is_language && *file))
        text_printf(&page->line, "%s", is_faint ? path_basename(file) : file);
    else if (frame->kind == FRAME_CODE)
        text_printf(&page->line, "%s",
                    profile_text(profile, profile->modules.data[frame->module].name));
    if (frame->line)
        text_printf(&page->line, ":%u", frame->line);
    int gap = page->line.len ? MAX(column - (int)text_characters(name), 0) + 2 : 0;
    fprintf(page->out, "    %s%s%*s%s%s%s\n", is_faint ? page->faint : "", name, gap, "",
            text_str(&page->line), frame->inline_depth ? " (inlined)" : "",
            is_faint ? page->plain : "");
    text_clear(&page->line);
}

// Returns the last frame of the recursion that starts at `first`, if it has told of that instead.
static stack_id fold_recursion(const struct page *page, stack_id first)
{
    const struct profile *profile = page->snapshot->profile;
    const struct frame *frame = profile_leaf(profile, first);
    stack_id last = first;
    size_t repeats = 0;
    for (stack_id at; (at = profile_parent(profile, last)) && profile_leaf(profile, at) == frame;) {
        last = at;
        repeats++;
    }
    // A crash is often a recursion that has run away.
    if ((!frame->is_language && !page->snapshot->crash.signal) || repeats < FEWEST_FOLDED)
        return first;
    fprintf(page->out, "    %s(the same, %zu more times)%s\n", page->faint, repeats, page->plain);
    return last;
}

static void write_stack(struct page *page, stack_id stack, const struct text *kernel)
{
    const struct profile *profile = page->snapshot->profile;
    int column = name_column(profile, stack);
    for (size_t at = 0; at < kernel->len; at += strlen(kernel->data + at) + 1)
        fprintf(page->out, "    %s%-*s  kernel%s\n", page->faint, column, kernel->data + at,
                page->plain);
    if (!stack)
        fprintf(page->out, "    (its stack could not be read)\n");
    bool hides_native = page->snapshot->only_language && stack_has_language(profile, stack);
    for (stack_id at = stack; at; at = profile_parent(profile, at)) {
        const struct frame *frame = profile_leaf(profile, at);
        if (hides_native && !frame->is_language && frame->kind != FRAME_LABEL)
            continue;
        write_frame(page, at, column);
        at = fold_recursion(page, at);
    }
}

static void write_mailboxes(struct page *page, const struct judgement *judgement)
{
    if (!judgement->mailboxes.len)
        return;
    fprintf(page->out, "\n%sThe longest mailboxes%s\n", page->bold, page->plain);
    vec_each(task, &judgement->mailboxes) {
        text_printf(&page->line, "  %" PRId64 " for ", (*task)->mailbox);
        describe_task(&page->line, page->snapshot, *task);
        end_line(page, "");
    }
}

static void write_task_members(struct page *page, const task_pointers *tasks)
{
    for (size_t i = 0; i < tasks->len && i < MOST_NAMES; i++) {
        text_printf(&page->line, i ? ", " : "  ");
        describe_task(&page->line, page->snapshot, tasks->data[i]);
        if (tasks->data[i]->awaited_id)
            text_printf(&page->line, " for id %" PRIu64, tasks->data[i]->awaited_id);
    }
    if (tasks->len > MOST_NAMES)
        text_printf(&page->line, " and %zu more", tasks->len - MOST_NAMES);
    end_line(page, "");
}

static void write_task_groups(struct page *page, const struct judgement *judgement)
{
    size_t shown = 0, left_out = 0, housekeepers = 0;
    vec_each(group, &judgement->task_groups) {
        if (group->evidence == TASKS_KEEP_HOUSE || ++shown > MOST_TASK_GROUPS) {
            *(group->evidence == TASKS_KEEP_HOUSE ? &housekeepers : &left_out) += group->tasks.len;
            continue;
        }
        fputc('\n', page->out);
        describe_task_group(&page->line, page->snapshot, group);
        end_line(page, page->bold);
        write_task_members(page, &group->tasks);
        write_stack(page, group->tasks.data[0]->stack, &(struct text){0});
    }
    if (!left_out && !housekeepers)
        return;
    fputc('\n', page->out);
    text_printf(&page->line, "Tasks not shown:");
    if (left_out)
        text_printf(&page->line, " %zu in further groups%s", left_out, housekeepers ? "," : "");
    if (housekeepers)
        text_printf(&page->line, " %zu of the runtime's own", housekeepers);
    text_printf(&page->line, "; --json has each");
    end_line(page, page->faint);
}

static struct page page_for(const struct judgement *judgement, FILE *out, int columns,
                            bool has_colour)
{
    return (struct page){.snapshot = judgement->snapshot,
                         .out = out,
                         .columns = columns,
                         .bold = has_colour ? "\033[1m" : "",
                         .faint = has_colour ? "\033[2m" : "",
                         .plain = has_colour ? "\033[0m" : ""};
}

void dump_write_verdict(const struct judgement *judgement, FILE *out, int columns, bool has_colour)
{
    struct page page = page_for(judgement, out, columns, has_colour);
    write_verdict(&page, judgement);
}

void dump_write_text(const struct judgement *judgement, FILE *out, int columns, bool has_colour)
{
    struct page page = page_for(judgement, out, columns, has_colour);
    write_verdict(&page, judgement);
    fputc('\n', out);
    write_targets(&page);
    write_mailboxes(&page, judgement);
    write_task_groups(&page, judgement);
    vec_each(group, &judgement->groups) {
        const struct judged_thread *first = group->threads.data[0];
        fputc('\n', out);
        write_heading(&page, group);
        write_members(&page, &group->threads);
        if (first->wait.kind)
            write_waits(&page, &group->threads);
        write_stack(&page, first->seen->stack, &first->seen->kernel_frames);
    }
    text_deinit(&page.line);
}
