// The first screen: what is proven, then what is most suspect, then what is known of the rest.
#include "pmp/hang/finding.h"
#include "pmp/hang/phrase.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum { MOST_FINDINGS = 4, MOST_IN_CYCLE = 12 };

static void tell_condition(struct verdict *verdict, const struct hang_process *process)
{
    size_t threads = 0, stopped = 0;
    vec_each(thread, &verdict->hang->threads) {
        threads += (*thread)->process == process;
        stopped += (*thread)->process == process && (*thread)->state == STATE_STOPPED;
    }
    if (!process->is_frozen && !stopped)
        return;
    struct text *out = verdict->out;
    if (!process->is_frozen && stopped < threads)
        text_printf(out, "%zu of %zu threads: ", stopped, threads);
    text_printf(out, "%s (pid %d) is ", process->name, process->pid);
    if (process->is_frozen) {
        text_printf(out, "frozen by its cgroup, as by docker pause; it cannot run until thawed.\n");
    } else if (process->tracer) {
        text_printf(out, "stopped under its tracer, ");
        phrase_holder(out, verdict->hang, (struct holder){process->tracer, 0}, true);
        text_printf(out, ".\n");
    } else {
        text_printf(out, "stopped by a signal; kill -CONT %d resumes it.\n", process->pid);
    }
}

static void tell_deadlock(struct verdict *verdict, const struct deadlock *deadlock)
{
    struct text *out = verdict->out;
    size_t count = deadlock->threads.len;
    if (deadlock->is_abandoned)
        text_printf(out, "Deadlock: %zu thread%s for a lock whose owner has exited.\n", count,
                    count == 1 ? " waits" : "s wait");
    else if (count == 1)
        text_printf(out, "Deadlock: a thread waits for a lock that it holds itself.\n");
    else
        text_printf(out, "Deadlock: %zu threads wait for each other.\n", count);
    size_t most = deadlock->is_abandoned ? 2 : MOST_IN_CYCLE;
    for (size_t i = 0; i < count && i < most; i++) {
        text_printf(out, "  ");
        phrase_thread(out, verdict->hang, deadlock->threads.data[i], true);
        text_printf(out, " ");
        phrase_doing(out, verdict->hang, deadlock->threads.data[i], 1, false);
        text_printf(out, "\n");
    }
    if (count > most)
        text_printf(out, "  and %zu more\n", count - most);
}

static void tell_deadlocks(struct verdict *verdict)
{
    const struct hang *hang = verdict->hang;
    for (size_t i = 0; i < hang->deadlocks.len && i < MOST_FINDINGS; i++, verdict->findings++)
        tell_deadlock(verdict, &hang->deadlocks.data[i]);
    if (hang->deadlocks.len > MOST_FINDINGS)
        text_printf(verdict->out, "And %zu more like these; --json lists them all.\n",
                    hang->deadlocks.len - MOST_FINDINGS);
    size_t behind = 0;
    vec_each(thread, &hang->threads) {
        behind += (*thread)->is_doomed && !(*thread)->is_deadlocked;
        if ((*thread)->is_doomed)
            int_map_set(&verdict->told, (*thread)->tid, true);
    }
    if (behind)
        text_printf(verdict->out, "%zu more thread%s stuck behind that.\n", behind,
                    behind == 1 ? " is" : "s are");
}

static void tell_groups(struct verdict *verdict, enum evidence least, enum evidence most,
                        size_t most_findings)
{
    vec_each(group, &verdict->hang->groups)
        vec_each(thread, &group->threads)
            if (group->evidence >= least && group->evidence <= most &&
                verdict->findings < most_findings && !int_map_get(&verdict->told, (*thread)->tid))
                finding_tell(verdict, *thread);
}

// Among shallow waits, a lone helper thread says less than the main one.
static void tell_nothing_stands_out(struct verdict *verdict, const struct hang_group *deepest)
{
    const struct hang_thread *main_thread = NULL;
    vec_each(thread, &verdict->hang->threads)
        if (!main_thread && (*thread)->is_shown && (*thread)->tid == (*thread)->process->pid &&
            (*thread)->wait.kind != WAITS_JOIN)
            main_thread = *thread;
    if (!main_thread || deepest->threads.len > 1)
        finding_tell(verdict, deepest->threads.data[0]);
    if (main_thread)
        finding_tell(verdict, main_thread);
}

static void tell_hidden_goroutines(struct verdict *verdict)
{
    vec_each(group, &verdict->hang->groups) {
        stack_id stack = group->threads.data[0]->stack;
        if (text_starts_with(stack_function(verdict->hang->profile, stack), "runtime.futex")) {
            text_printf(verdict->out, "A blocked goroutine shows in no thread; Go's own goroutine "
                                      "profile lists those.\n");
            return;
        }
    }
}

static bool waits_for_sibling(const struct hang_thread *thread)
{
    const struct syscall *call = &thread->blocked.call;
    return thread->is_shown && call->number == SYS_futex && thread->state == STATE_SLEEPING &&
           !thread->process->is_frozen &&
           (thread->wait.kind == WAITS_JOIN || (call->arguments[1] & FUTEX_PRIVATE_FLAG));
}

// Threads are read one by one, so each can be seen waiting while they wake each other all the time.
static bool may_move(const struct hang_thread *thread)
{
    if (thread->is_shown)
        return thread->process->has_run;
    return thread->is_followed &&
           (thread->wait.is_timed || !thread->wait.kind ||
            (thread->wait.kind == WAITS_SIGNAL && thread->process->catches_alarm));
}

static void tell_totals(struct verdict *verdict)
{
    size_t total = 0, untimed = 0, inward = 0, by_activity[ACTIVITY_COUNT] = {0};
    bool is_whole = true, may_end = false;
    vec_each(at, &verdict->hang->threads) {
        const struct hang_thread *thread = *at;
        is_whole &= thread->is_shown || !thread->process->is_target;
        may_end |= may_move(thread);
        total += thread->is_shown;
        inward += waits_for_sibling(thread);
        by_activity[thread->activity] += thread->is_shown;
        untimed += thread->is_shown && !thread->wait.is_timed && timeout_is_visible(thread) &&
                   thread->activity == ACTIVITY_BLOCKED;
    }
    struct text *out = verdict->out;
    const char *chosen = is_whole ? "" : " chosen";
    if (untimed == total && !may_end) {
        bool is_closed = is_whole && inward == total && !verdict->hang->deadlocks.len;
        text_printf(out, "Every%s thread waits with no timeout%s.\n", chosen,
                    is_closed ? ", for something that only another of them or a signal can do"
                              : "");
        return;
    }
    static const char *const words[ACTIVITY_COUNT] = {"blocked", "waking only to wait again",
                                                      "spinning", "working"};
    text_printf(out, "Of %zu%s thread%s", total, chosen, plural(total));
    const char *separator = ":";
    for (int i = ACTIVITY_COUNT - 1; i >= 0; i--) {
        if (by_activity[i] || i == ACTIVITY_WORKING)
            text_printf(out, "%s %zu %s", separator, by_activity[i], words[i]);
        separator = ",";
    }
    text_printf(out, ".\n");
}

void verdict_make(struct hang *hang)
{
    struct verdict verdict = {.hang = hang, .out = &hang->verdict};
    if (!hang->groups.len)
        return;
    vec_each(process, &hang->processes)
        if ((*process)->is_target)
            tell_condition(&verdict, *process);
    tell_deadlocks(&verdict);
    // Waiters come first, since their chains lead to the holders.
    tell_groups(&verdict, EVIDENCE_AWAITS_LOCK, EVIDENCE_AWAITS_LOCK, MOST_FINDINGS);
    tell_groups(&verdict, EVIDENCE_OBSTRUCTED, EVIDENCE_HOLDS_LOCK, MOST_FINDINGS);
    bool has_evidence = false;
    vec_each(group, &hang->groups)
        has_evidence |= group->evidence >= EVIDENCE_OBSTRUCTED;
    // Trouble or work elsewhere must not hide the threads that are deepest in a wait.
    const struct hang_group *deepest = NULL;
    vec_each(group, &hang->groups)
        if (!deepest && group->evidence == EVIDENCE_NONE)
            deepest = group;
    if (deepest && deepest->is_in_work)
        finding_tell(&verdict, deepest->threads.data[0]);
    for (const struct hang_group *next = deepest; next && next <= vec_last(&hang->groups); next++)
        if (next->is_in_work && next->threads.len > 1 && verdict.findings < MOST_FINDINGS - 1)
            finding_tell(&verdict, next->threads.data[0]);
    size_t before = verdict.findings;
    if (!has_evidence)
        tell_groups(&verdict, EVIDENCE_WORKS, EVIDENCE_WORKS, before + 2);
    if (!has_evidence && deepest && !deepest->is_in_work && verdict.findings == before)
        tell_nothing_stands_out(&verdict, deepest);
    tell_hidden_goroutines(&verdict);
    tell_totals(&verdict);
    int_map_deinit(&verdict.told);
}
