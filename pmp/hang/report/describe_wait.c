#include "pmp/hang/report/describe_wait.h"

#include "pmp/hang/report/describe_object.h"
#include "pmp/hang/report/describe_thread.h"

enum { MOST_HOLDERS = 3 };

// The words that lead from a wait's object to its holders.
static const char *relation(enum wait_kind kind)
{
    switch (kind) {
    case WAITS_RWLOCK:
        return " held for writing by";
    case WAITS_PIPE:
    case WAITS_POLL:
        return ", whose other end is held by";
    case WAITS_SIGNAL:
        return ", such as SIGCHLD from";
    default:
        return wait_traits[kind].is_lock ? " held by" : "";
    }
}

static void describe_gone_owner(struct text *out, const struct judged_thread *thread)
{
    text_printf(out, ", whose owner ");
    if (thread->wait.gone_owner)
        text_printf(out, "(tid %d%s) ", thread->wait.gone_owner,
                    thread->process->is_nested ? " in its own pid namespace" : "");
    text_printf(out, "has exited, or %s",
                thread->wait.is_certain ? "was left behind by a fork" : "is out of pmp's sight");
}

void describe_wait(struct text *out, const struct snapshot *snapshot,
                   const struct judged_thread *thread, bool introduces)
{
    const struct wait *wait = &thread->wait;
    size_t count = wait->holders.len;
    describe_object(out, snapshot, thread);
    for (size_t i = 0; i < count && i < MOST_HOLDERS; i++) {
        text_printf(out, "%s%s ", wait->is_inferred ? " that seems to be" : "",
                    !i              ? relation(wait->kind)
                    : i + 1 < count ? ","
                                    : " and");
        if (wait->holders.data[i].tid == thread->seen->tid)
            text_printf(out,
                        wait->is_inherited ? "itself (it has inherited the descriptor)" : "itself");
        else
            describe_holder(out, snapshot, wait->holders.data[i], introduces);
    }
    if (count > MOST_HOLDERS)
        text_printf(out, " and %zu more", count - MOST_HOLDERS);
    if (wait->owner_is_gone)
        describe_gone_owner(out, thread);
}

void describe_timeout(struct text *out, const struct wait *wait)
{
    double seconds = wait->timeout_s;
    if (!wait->is_timed || seconds < 0) {
        if (wait_shows_timeout(wait))
            text_printf(out, "%s", wait->is_timed ? "with a timeout" : "no timeout");
        return;
    }
    int decimals = seconds >= 10 || seconds == (int)seconds ? 0
                   : seconds >= 0.1                         ? 1
                   : seconds >= 0.001                       ? 3
                                                            : 6;
    text_printf(out, wait->is_deadline ? "%.*f s left" : "timeout %.*f s", decimals, seconds);
}

void describe_doing(struct text *out, const struct snapshot *snapshot,
                    const struct judged_thread *thread, struct manner manner)
{
    enum thread_state state = thread->seen->state;
    stack_id stack = manner.omits_place ? 0 : thread->seen->stack;
    const char *is = manner.is_plural ? "are" : "is";
    const char *halted = thread->process->is_frozen ? "frozen"
                         : state == STATE_STOPPED   ? "stopped"
                                                    : NULL;
    if (!thread->wait.kind) {
        text_printf(out, "%s %s", is,
                    halted                                  ? halted
                    : state != STATE_RUNNING                ? "in a wait that pmp cannot see"
                    : thread->activity == ACTIVITY_SPINNING ? "spinning"
                                                            : "running");
        describe_place_after(out, " in ", snapshot->profile, stack);
        double share = thread->seen->watch.share;
        if (stack && share && share < 0.95 && !manner.is_plural)
            text_printf(out, " for %.0f%% of the watch", 100 * share);
        return;
    }
    if (halted)
        text_printf(out, "%s %s, and ", is, halted);
    text_printf(out, "%s%s", manner.is_plural ? "wait" : "waits",
                state == STATE_DISK && !halted ? " uninterruptibly" : "");
    // "in fsync on /log, called from flush" reads better than two "in"s.
    bool names_call = wait_is_known_by_call(&thread->wait);
    if (!names_call)
        describe_place_after(out, " in ", snapshot->profile, stack);
    text_printf(out, " ");
    describe_wait(out, snapshot, thread, manner.introduces);
    if (names_call)
        describe_place_after(out, ", called from ", snapshot->profile, stack);
}
