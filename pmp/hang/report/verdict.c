#include "pmp/hang/report/verdict.h"

#include "collapse/base/clock.h"
#include "collapse/report/stall_words.h"
#include "pmp/hang/judge/proof.h"
#include "pmp/hang/report/describe_crash.h"
#include "pmp/hang/report/describe_finding.h"
#include "pmp/hang/report/describe_movement.h"
#include "pmp/hang/report/describe_origin.h"
#include "pmp/hang/report/describe_tasks.h"
#include "pmp/hang/report/describe_thread.h"
#include "pmp/hang/report/describe_wait.h"
#include "pmp/runtime/runtime.h"

#include <string.h>

enum { MOST_IN_CYCLE = 12, MOST_AT_ABANDONED_LOCK = 2 };

static void describe_halt(struct text *out, const struct snapshot *snapshot,
                          const struct halt *halt)
{
    const struct snapshot_process *process = halt->process;
    if (!process->is_frozen && halt->stopped < halt->threads)
        text_printf(out, "%zu of %zu threads: ", halt->stopped, halt->threads);
    text_printf(out, "%s (pid %d) is ", process->name, process->pid);
    if (process->is_frozen) {
        text_printf(out, "frozen by its cgroup, as by docker pause; it cannot run until thawed.\n");
    } else if (process->tracer) {
        text_printf(out, "stopped under its tracer, ");
        describe_holder(out, snapshot, (struct holder){process->tracer, 0}, true);
        text_printf(out, ".\n");
    } else {
        text_printf(out, "stopped by a signal; kill -CONT %d resumes it.\n", process->pid);
    }
}

static void describe_deadlock(struct text *out, const struct snapshot *snapshot,
                              const struct deadlock *deadlock)
{
    size_t count = deadlock->threads.len;
    const char *title = deadlock->is_likely ? "Likely deadlock" : "Deadlock";
    if (deadlock->form == DEADLOCK_REFUSED)
        text_printf(out, "Deadlock: the kernel found a cycle of priority-inheritance mutexes, or "
                         "one whose owner has exited.\n");
    else if (deadlock->form == DEADLOCK_ABANDONED)
        text_printf(out, "Deadlock: %zu thread%s for a lock whose owner has exited.\n", count,
                    count == 1 ? " waits" : "s wait");
    else if (count == 1)
        text_printf(out, "%s: a thread waits for a lock that it holds itself.\n", title);
    else
        text_printf(out, "%s: %zu threads wait for each other.\n", title, count);
    size_t most = deadlock->form == DEADLOCK_ABANDONED ? MOST_AT_ABANDONED_LOCK : MOST_IN_CYCLE;
    for (size_t i = 0; i < count && i < most; i++) {
        text_printf(out, "  ");
        describe_thread(out, snapshot, deadlock->threads.data[i]->seen, true);
        text_printf(out, " ");
        describe_doing(out, snapshot, deadlock->threads.data[i], (struct manner){0});
        text_printf(out, "\n");
    }
    if (count > most)
        text_printf(out, "  and %zu more\n", count - most);
    bool yields_to_handler = false;
    vec_each(thread, &deadlock->threads)
        yields_to_handler |= thread_yields_to_handler(*thread);
    if (snapshot->origin.is_core && yields_to_handler)
        text_printf(out, "  unless a signal's handler would have ended that; a core shows none\n");
    if (deadlock->is_likely)
        text_printf(
            out, "  a Lock records no owner, so this goes by the `with` blocks that they are in\n");
}

static void describe_deadlocks(struct text *out, const struct judgement *judgement)
{
    size_t count = judgement->deadlocks.len, behind = judgement->stuck_behind;
    for (size_t i = 0; i < count && i < VERDICT_ROOM; i++)
        describe_deadlock(out, judgement->snapshot, &judgement->deadlocks.data[i]);
    if (count > VERDICT_ROOM)
        text_printf(out, "And %zu more like these; --json lists them all.\n", count - VERDICT_ROOM);
    if (behind)
        text_printf(out, "%zu more thread%s stuck behind that.\n", behind,
                    behind == 1 ? " is" : "s are");
}

// A wait that goes on is among the findings; but they do not know where a thread should be.
static void describe_stalls(struct text *out, const struct judgement *judgement)
{
    const struct profile *profile = judgement->snapshot->profile;
    size_t told = 0;
    vec_each(stall, &judgement->stalls) {
        if ((stall->is_ongoing && stall->kind != STALL_AWAY) || ++told > VERDICT_ROOM)
            continue;
        text_printf(out, "Stall of ");
        stall_describe_length(out, stall);
        text_printf(
            out, " at %s UTC: ", time_of_day(profile->info.start_unix_ns + stall->start_ns).text);
        stall_describe(out, profile, stall);
        text_printf(out, ".\n");
    }
    if (told > VERDICT_ROOM)
        text_printf(out, "And %zu more stalls; --json lists them all.\n", told - VERDICT_ROOM);
}

static void describe_children(struct text *out, const struct snapshot *snapshot)
{
    size_t children = 0, parents = 0;
    const char *name = NULL;
    vec_each(process, &snapshot->processes) {
        children += process->other_children;
        parents += process->other_children > 0;
        name = process->other_children ? process->name : name;
    }
    if (children)
        text_printf(out, "%s %s %zu child process%s; --children shows %s too.\n",
                    parents > 1 ? "They" : name, parents > 1 ? "have" : "has", children,
                    children > 1 ? "es" : "", children > 1 ? "them" : "it");
}

static void describe_totals(struct text *out, const struct totals *totals, bool is_core)
{
    static const char *const words[] = {"blocked", "waking only to wait again", "spinning"};
    const char *chosen = totals->is_whole ? "" : " chosen";
    if (totals->is_standstill) {
        text_printf(out, "Every%s thread waits with no timeout%s.\n", chosen,
                    totals->is_closed
                        ? ", for something that only another of them or a signal can do"
                        : "");
        return;
    }
    text_printf(out, "Of %zu%s thread%s: %zu %s", totals->threads, chosen, plural(totals->threads),
                totals->by_activity[ACTIVITY_WORKING], is_core ? "running" : "working");
    for (int i = ACTIVITY_WORKING - 1; i >= 0; i--)
        if (totals->by_activity[i])
            text_printf(out, ", %zu %s", totals->by_activity[i], is_core ? "waiting" : words[i]);
    if (totals->in_kernel)
        text_printf(out, ", %zu of the kernel's own", totals->in_kernel);
    text_printf(out, ".\n");
}

void verdict_describe(struct text *out, const struct judgement *judgement)
{
    describe_crash(out, judgement->snapshot);
    describe_cut(out, &judgement->snapshot->origin);
    vec_each(halt, &judgement->halts)
        describe_halt(out, judgement->snapshot, halt);
    describe_deadlocks(out, judgement);
    describe_movements(out, judgement);
    describe_stalls(out, judgement);
    describe_task_findings(out, judgement);
    vec_each(finding, &judgement->findings)
        describe_finding(out, judgement, finding);
    if (judgement->hides_tasks)
        text_printf(out, "%s\n", judgement->hides_tasks->waits.hidden_tasks_note);
    describe_children(out, judgement->snapshot);
    describe_task_totals(out, judgement->snapshot);
    describe_totals(out, &judgement->totals, judgement->snapshot->origin.is_core);
}

void verdict_describe_in_one_line(struct text *out, const struct judgement *judgement)
{
    CLEANUP(text_deinit) struct text lines = {0};
    verdict_describe(&lines, judgement);
    for (const char *line = text_str(&lines); *line;) {
        line += strspn(line, " ");
        size_t len = strcspn(line, "\n");
        const char *next = line + len + (line[len] == '\n');
        text_printf(out, "%s%.*s%s", out->len ? " " : "", (int)len, line,
                    len && line[len - 1] == '.' ? ""
                    : *next == ' '              ? ";"
                                                : ".");
        line = next;
    }
}
