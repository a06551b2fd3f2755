// The first screen: what is proven, then what is most suspect, then what is known of the rest.
#include "pmp/hang/chain.h"
#include "pmp/hang/phrase.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum { MOST_FINDINGS = 4, MOST_IN_CYCLE = 12, MOST_CALLERS = 4 };

struct verdict {
    const struct hang *hang;
    struct text *out;
    struct int_map told; // by tid
    size_t findings;
};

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

static string_id head_name(const struct profile *profile, stack_id stack)
{
    return profile_leaf(profile, stack_head(profile, stack))->name;
}

static string_id caller_name(const struct profile *profile, stack_id stack)
{
    return profile_leaf(profile, profile_parent(profile, stack_head(profile, stack)))->name;
}

static bool belongs_with(const struct hang *hang, const struct hang_thread *lead,
                         const struct hang_thread *other)
{
    const struct profile *profile = hang->profile;
    if (lead->wait.holders.len || other->wait.holders.len)
        return waits_are_same(lead, other);
    // Idle threads and stuck ones may well share a function that waits.
    bool may_be_idle = lead->wait.kind && !wait_traits[lead->wait.kind].is_lock;
    return lead->wait.kind == other->wait.kind && lead->state == other->state &&
           lead->wait.is_output == other->wait.is_output &&
           lead->wait.owner_is_gone == other->wait.owner_is_gone &&
           (lead->activity == ACTIVITY_SPINNING) == (other->activity == ACTIVITY_SPINNING) &&
           head_name(profile, lead->stack) == head_name(profile, other->stack) &&
           (!may_be_idle ||
            caller_name(profile, lead->stack) == caller_name(profile, other->stack));
}

// A general function such as a timed wait says little without its callers.
static void tell_callers(struct verdict *verdict, const hang_thread_list *threads)
{
    const struct profile *profile = verdict->hang->profile;
    const struct hang_thread *lead = threads->data[0];
    size_t alike = 0, shown = 0;
    vec_each(thread, threads)
        alike += (*thread)->stack == lead->stack;
    stack_id at = profile_parent(profile, stack_head(profile, lead->stack));
    for (; at && shown < MOST_CALLERS; at = profile_parent(profile, at)) {
        const struct frame *frame = profile_leaf(profile, at);
        if (frame->kind != FRAME_CODE || !stack_is_programs(profile, at))
            continue;
        if (shown++)
            text_printf(verdict->out, " < ");
        else if (alike < threads->len)
            text_printf(verdict->out, "  %zu of them called from ", alike);
        else
            text_printf(verdict->out, "  called from ");
        text_printf(verdict->out, "%s", stack_function(profile, at));
    }
    text_printf(verdict->out, "%s", shown ? "\n" : "");
}

static size_t count_objects(const hang_thread_list *threads)
{
    CLEANUP(int_map_deinit) struct int_map objects = {0};
    vec_each(thread, threads) {
        const struct text *detail = &(*thread)->wait.detail;
        int_map_set(&objects, hash_bytes(text_str(detail), detail->len), true);
    }
    return objects.count;
}

static void tell_ownerless(struct verdict *verdict, const hang_thread_list *threads)
{
    struct text *out = verdict->out;
    const struct hang_thread *lead = threads->data[0];
    const char *noun = wait_traits[lead->wait.kind].noun;
    size_t objects = count_objects(threads);
    if (noun && lead->stack && !lead->wait.owner_is_gone) {
        text_printf(out, "wait%s in ", threads->len == 1 ? "s" : "");
        phrase_place(out, verdict->hang, lead);
        bool has_moved = lead->wait.is_over && wait_traits[lead->wait.kind].is_lock;
        text_printf(out, "; no owner %s.\n  ", has_moved ? "was seen" : "is recorded");
        if (objects == 1)
            text_printf(out, "waiting %s\n", text_str(&lead->wait.detail));
        else
            text_printf(out, "waiting for %zu different %s%s\n", objects, noun,
                        text_ends_with(noun, "x") ? "es" : "s");
    } else {
        if (objects > 1) {
            text_printf(out, "wait alike; ");
            phrase_thread(out, verdict->hang, lead, false);
            text_printf(out, " ");
        }
        phrase_doing(out, verdict->hang, lead, objects > 1 ? 1 : threads->len, false);
        bool lacks_holder = !lead->wait.is_over &&
                            (lead->wait.kind == WAITS_PIPE || lead->wait.kind == WAITS_FILE_LOCK);
        text_printf(out, "%s.\n",
                    lacks_holder ? "; no process that pmp can see is on the other side"
                    : noun && !lead->wait.owner_is_gone ? "; no owner is recorded"
                                                        : "");
    }
    tell_callers(verdict, threads);
    if (lead->wait.kind == WAITS_PYTHON_LOCK && objects > 1)
        text_printf(out,
                    "  they may hold each other's locks; for their Python lines, run "
                    "py-spy dump -p %d\n",
                    lead->process->pid);
}

static bool is_told(const struct verdict *verdict, const struct hang_thread *thread)
{
    return int_map_get(&verdict->told, thread->tid);
}

// Tells of the thread and of all that are like it, in the words of the largest group among them.
static void tell_finding(struct verdict *verdict, const struct hang_thread *lead)
{
    CLEANUP(vec_deinit) hang_thread_list alike = {0};
    size_t largest = 0;
    vec_each(group, &verdict->hang->groups) {
        size_t start = alike.len;
        vec_each(thread, &group->threads)
            if (!is_told(verdict, *thread) && belongs_with(verdict->hang, lead, *thread))
                vec_push(&alike, *thread);
        if (alike.len - start > largest) {
            largest = alike.len - start;
            struct hang_thread *first = alike.data[0];
            alike.data[0] = alike.data[start];
            alike.data[start] = first;
        }
    }
    if (!alike.len)
        return;
    struct hang_thread speaker = *alike.data[0];
    const struct profile *profile = verdict->hang->profile;
    vec_each(thread, &alike) {
        int_map_set(&verdict->told, (*thread)->tid, true);
        // They may wait for one lock in several places.
        if (head_name(profile, (*thread)->stack) != head_name(profile, speaker.stack))
            speaker.stack = 0;
    }
    phrase_subject(verdict->out, verdict->hang, &speaker, alike.len);
    if (speaker.wait.holders.len)
        chain_tell(verdict->out, verdict->hang, &speaker, alike.len, &verdict->told);
    else
        tell_ownerless(verdict, &alike);
    verdict->findings++;
}

static void tell_groups(struct verdict *verdict, enum evidence least, enum evidence most,
                        size_t most_findings)
{
    vec_each(group, &verdict->hang->groups)
        vec_each(thread, &group->threads)
            if (group->evidence >= least && group->evidence <= most &&
                verdict->findings < most_findings && !is_told(verdict, *thread))
                tell_finding(verdict, *thread);
}

static bool waits_for_sibling(const struct hang_thread *thread)
{
    const struct syscall *call = &thread->blocked.call;
    return thread->is_shown && call->number == SYS_futex && thread->state == STATE_SLEEPING &&
           !thread->process->is_frozen &&
           (thread->wait.kind == WAITS_JOIN || (call->arguments[1] & FUTEX_PRIVATE_FLAG));
}

static void tell_totals(struct verdict *verdict)
{
    size_t total = 0, untimed = 0, inward = 0, by_activity[ACTIVITY_COUNT] = {0};
    bool is_whole = true;
    vec_each(at, &verdict->hang->threads) {
        const struct hang_thread *thread = *at;
        is_whole &= thread->is_shown || !thread->process->is_target;
        total += thread->is_shown;
        inward += waits_for_sibling(thread);
        by_activity[thread->activity] += thread->is_shown;
        untimed += thread->is_shown && !thread->wait.is_timed && timeout_is_visible(thread) &&
                   thread->activity == ACTIVITY_BLOCKED;
    }
    struct text *out = verdict->out;
    const char *chosen = is_whole ? "" : " chosen";
    if (untimed == total) {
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
    bool has_evidence = hang->verdict.len;
    // Trouble or work elsewhere must not hide the threads that are deepest in a wait.
    const struct hang_group *deepest = NULL;
    vec_each(group, &hang->groups)
        if (!deepest && group->evidence == EVIDENCE_NONE)
            deepest = group;
    if (deepest && deepest->is_in_work)
        tell_finding(&verdict, deepest->threads.data[0]);
    if (!has_evidence)
        tell_groups(&verdict, EVIDENCE_WORKS, EVIDENCE_WORKS, 2);
    if (!hang->verdict.len)
        tell_groups(&verdict, EVIDENCE_NONE, EVIDENCE_NONE, 1);
    tell_totals(&verdict);
    int_map_deinit(&verdict.told);
}
