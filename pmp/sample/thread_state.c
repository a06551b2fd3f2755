// Start at thread_decide. The usual readings are:
//
//     a busy thread               call, schedstat, snapshot    -> take the snapshot
//     the same, without those     call, schedstat, risks       -> take it running
//     one that has gone to sleep  call, schedstat, stat, wait  -> read it blocked
//     one that sleeps on          (call,) schedstat            -> repeat
//     a new or unusual one        schedstat, survey, call, ... -> any of those
//
// One reading of the call decides between running and blocked. Where it can, it comes first, since
// pmp's own turn on a CPU soon changes what the target does. Later readings do not overturn it, or
// threads that switch often would seem to run more than they do. Only --stop-all goes by the
// instant of its stop instead.
#include "pmp/sample/thread_state.h"

static bool is_asked(const struct knowledge *known)
{
    return known->phase == PHASE_ASKED || known->phase == PHASE_ASKED_BLOCKED;
}

bool thread_is_proven_blocked(const struct knowledge *known)
{
    return known->phase == PHASE_BLOCKED || known->phase == PHASE_ASKED_BLOCKED;
}

bool thread_was_seen_off_cpu(const struct knowledge *known)
{
    return thread_is_proven_blocked(known) || known->phase == PHASE_QUEUED;
}

static void prove_blocked(struct knowledge *known)
{
    known->phase = is_asked(known) ? PHASE_ASKED_BLOCKED : PHASE_BLOCKED;
}

static void drop_proof(struct knowledge *known)
{
    known->phase = is_asked(known) ? PHASE_ASKED : PHASE_UNPROVEN;
}

static void mark_asked(struct knowledge *known)
{
    if (!is_asked(known))
        known->schedstat_when_asked = known->schedstat;
    known->phase = thread_is_proven_blocked(known) ? PHASE_ASKED_BLOCKED : PHASE_ASKED;
}

static bool has(const struct evidence *seen, enum reading reading)
{
    return seen->made[reading].turn;
}

static bool has_good(const struct evidence *seen, enum reading reading)
{
    return has(seen, reading) && !seen->made[reading].has_failed;
}

static bool is_newer(const struct evidence *seen, enum reading reading, enum reading than)
{
    return seen->made[reading].turn > seen->made[than].turn;
}

void evidence_note_reading(struct evidence *seen, enum reading reading, bool is_good)
{
    seen->made[reading].turn = ++seen->turns;
    seen->made[reading].has_failed = !is_good;
    if (reading == READ_SURVEY)
        seen->made[READ_STAT] = seen->made[READ_SURVEY];
}

bool thread_has_run(const struct knowledge *known, const struct evidence *seen)
{
    return known->has_schedstat && has_good(seen, READ_SCHEDSTAT) &&
           !proc_schedstat_equal(known->schedstat, seen->schedstat);
}

static bool wants(unsigned wanted_states, enum thread_state state)
{
    return wanted_states >> state & 1;
}

static struct decision read_first(enum reading reading)
{
    return (struct decision){.action = ACTION_READ, .reading = reading};
}

static struct decision repeat(struct knowledge next, enum thread_state state)
{
    next.state = state;
    return (struct decision){.action = ACTION_REPEAT, .next = next};
}

static struct decision skip(struct knowledge next, enum thread_state state, enum skip why)
{
    next.state = state;
    next.has_stack = why == SKIP_MISSED || why == SKIP_SPARED || why == SKIP_KERNEL_WORKER;
    next.io_count = 0;
    next.stopped_wait.is_running = true;
    next.stack_print.in_use = 0;
    next.phase = why == SKIP_EXITED ? PHASE_UNSEEN : next.phase;
    return (struct decision){.action = ACTION_SKIP, .skip = why, .next = next};
}

static struct decision skip_unreadable(struct knowledge next)
{
    drop_proof(&next);
    return skip(next, next.state ?: STATE_SLEEPING, SKIP_UNREADABLE);
}

static struct decision choose_blocked_read(struct knowledge next, enum thread_state state)
{
    next.state = state;
    next.has_stack = true;
    next.io_count = 0;
    return (struct decision){.action = ACTION_READ_BLOCKED, .next = next};
}

// Whether the thread has no stack to take in this state, or none that is wanted; and if so, why.
static bool needs_no_stack(const struct evidence *seen, enum thread_state state, enum skip *why)
{
    if (!wants(seen->wanted_states, state))
        *why = SKIP_FILTERED;
    else if (seen->stat->is_io_worker)
        *why = SKIP_KERNEL_WORKER;
    else if (seen->stat->is_exiting)
        *why = SKIP_MISSED;
    else if (seen->is_32_bit)
        *why = SKIP_32_BIT;
    else
        return false;
    return true;
}

bool thread_may_be_stopped(const struct knowledge *known, enum stops stops)
{
    return stops != STOPS_NEVER && (stops != STOPS_AUTO || !known->is_disturbed);
}

static bool is_spared(const struct knowledge *known, const struct evidence *seen,
                      enum thread_state state)
{
    // A busy event loop is often caught entering its wait, but seldom this often in a row.
    enum { SUSPICIOUS_RESTARTS = 3 };
    if (!thread_may_be_stopped(known, seen->stops))
        return true;
    return state == STATE_RUNNING &&
           (restarted_wait_spares(&known->restarted, SUSPICIOUS_RESTARTS, seen->now_ns) ||
            restarted_transfer_spares(&known->restarted_transfer, seen->now_ns));
}

static struct decision take_unless_harmful(struct knowledge next, const struct evidence *seen,
                                           enum thread_state state)
{
    if (next.io_count && !has(seen, READ_IO_COUNT))
        return read_first(READ_IO_COUNT);
    if (next.io_count && next.io_count == seen->io_count)
        return repeat(next, state);
    if (seen->stop_risks_setuid)
        return skip(next, state, SKIP_MISSED);
    if (is_spared(&next, seen, state))
        return skip(next, state, SKIP_SPARED);
    if (!has(seen, READ_RISKS))
        return read_first(READ_RISKS);
    if (seen->is_risky)
        return skip(next, state, SKIP_SPARED);
    next.state = state;
    next.has_stack = true;
    next.io_count = 0;
    mark_asked(&next);
    return (struct decision){.action = ACTION_TAKE_RUNNING, .next = next};
}

static struct decision take_running(struct knowledge next, const struct evidence *seen)
{
    if (!seen->has_snapshots || seen->made[READ_SNAPSHOT].has_failed)
        return take_unless_harmful(next, seen, STATE_RUNNING);
    if (!has(seen, READ_SNAPSHOT))
        return read_first(READ_SNAPSHOT);
    next.state = STATE_RUNNING;
    next.has_stack = true;
    next.io_count = 0;
    return (struct decision){.action = ACTION_TAKE_SNAPSHOT, .next = next};
}

// For a thread whose stat could not be read, or shows it to be dead.
static struct decision skip_departed(struct knowledge next, const struct evidence *seen)
{
    return has_good(seen, READ_STAT) ? skip(next, STATE_UNKNOWN, SKIP_EXITED)
                                     : skip_unreadable(next);
}

static bool has_departed(const struct evidence *seen)
{
    return !has_good(seen, READ_STAT) || proc_stat_is_dead(seen->stat);
}

// Until the CPU on which it wakes has queued it, a thread that pmp has let go reads as blocked. It
// may truly have blocked in the same place since, but only after another turn. Outside a call that
// is rare enough to allow for the one turn that it can have begun since the look.
static bool is_waking_from_stop(struct held_place held, const struct evidence *seen)
{
    uint64_t most_turns = seen->call.call.number < 0 ? 1 : 0;
    return seen->stat->state == 'R' && held.pc && seen->call.pc == held.pc &&
           seen->call.sp == held.sp &&
           seen->schedstat.times_scheduled - held.times_scheduled <= most_turns;
}

static struct decision decide_blocked(struct knowledge next, const struct evidence *seen)
{
    // The stat tells which kind of wait it is, unless it is from before the thread blocked.
    bool stat_says_running = seen->stat->state == 'R';
    if (!has(seen, READ_STAT) || (stat_says_running && is_newer(seen, READ_CALL, READ_STAT)))
        return read_first(READ_STAT);
    if (has_departed(seen))
        return skip_departed(next, seen);
    // It has only just stopped for pmp, in its own code.
    if (next.awaits_user_mode && seen->stat->state == 't')
        return repeat(next, next.state);
    if (is_waking_from_stop(next.held, seen)) {
        next.call.is_running = true;
        return repeat(next, STATE_RUNNING);
    }
    next.held = (struct held_place){0};
    if (!has(seen, READ_WAIT))
        return read_first(READ_WAIT);

    // It may have woken since the look, or have stopped for pmp.
    enum thread_state state = proc_stat_state(seen->stat);
    if (stat_says_running || (is_asked(&next) && seen->stat->state == 't'))
        state = seen->call.call.number < 0 ? STATE_DISK : STATE_SLEEPING;
    next.blocked_state = state;
    next.call.call.number = seen->real_call;
    next.last_wait = next.call;

    enum skip why;
    if (needs_no_stack(seen, state, &why)) {
        // If it ran before its schedstat was read, that reading proves nothing of this wait.
        if (is_newer(seen, READ_CALL, READ_SCHEDSTAT) || !stat_says_running)
            prove_blocked(&next);
        return skip(next, state, why);
    }
    if (seen->stops != STOPS_ALL || state == STATE_DISK || !seen->stop_is_harmless)
        return choose_blocked_read(next, state);
    next.io_count = 0;
    struct decision stop = take_unless_harmful(next, seen, state);
    return stop.action == ACTION_SKIP ? choose_blocked_read(next, state) : stop;
}

static struct decision decide_by_call(struct knowledge next, const struct evidence *seen)
{
    next.call = seen->call;
    if (!seen->call.is_running)
        return decide_blocked(next, seen);
    next.held = (struct held_place){0};
    enum skip why;
    return needs_no_stack(seen, STATE_RUNNING, &why) ? skip(next, STATE_RUNNING, why)
                                                     : take_running(next, seen);
}

// For a sleeper whose last stop has started a timeout again, where the kernel counts no switches.
static struct decision decide_by_stack_print(struct knowledge next, const struct evidence *seen)
{
    if (!has(seen, READ_STACK_PRINT))
        return read_first(READ_STACK_PRINT);
    struct stack_print then = next.stack_print, now = seen->stack_print;
    if (now.below != then.below)
        return take_unless_harmful(next, seen, STATE_SLEEPING);
    if (next.has_stack && then.in_use && now.in_use == then.in_use)
        return repeat(next, STATE_SLEEPING);
    if (!restarted_wait_spares(&next.restarted, 1, seen->now_ns))
        return take_unless_harmful(next, seen, STATE_SLEEPING);
    return skip(next, STATE_SLEEPING, SKIP_UNREADABLE);
}

// Where /proc does not show what a thread waits in, every thread is stopped. A timeout that started
// again at every stop would never fire, so one that was caught in a wait is not stopped in it
// again.
static struct decision decide_without_call(struct knowledge next, const struct evidence *seen)
{
    enum thread_state state = proc_stat_state(seen->stat);
    next.call = (struct proc_syscall){.is_running = true, .call.number = -1};
    enum skip why;
    if (needs_no_stack(seen, state, &why))
        return skip(next, state, why);
    if (state == STATE_RUNNING)
        return take_running(next, seen);
    if (state != STATE_SLEEPING)
        return take_unless_harmful(next, seen, state);
    if (!has(seen, READ_SWITCHES))
        return read_first(READ_SWITCHES);

    if (seen->switches && next.restarted.times &&
        seen->switches <= next.switches + SWITCHES_FOR_A_STOP)
        return repeat(next, state);
    if (!seen->switches && next.restarted.times)
        return decide_by_stack_print(next, seen);
    next.restarted.times = 0;
    next.switches = seen->switches;
    return take_unless_harmful(next, seen, state);
}

static struct decision decide_by_refusal(struct knowledge next, const struct evidence *seen)
{
    switch (seen->refusal) {
    case REFUSED_WHILE_EXITING:
        return skip(next, STATE_RUNNING, SKIP_MISSED);
    case REFUSED_MEMORY_TOO:
        return skip(next, proc_stat_state(seen->stat), SKIP_UNREADABLE);
    case REFUSED_BRIEFLY:
        return skip(next, proc_stat_state(seen->stat), SKIP_MISSED);
    case REFUSED_CALLS_ONLY:
        break;
    }
    return decide_without_call(next, seen);
}

// For a thread that is new, in a young process, or out of the ordinary in any other way.
static struct decision decide_after_survey(struct knowledge next, const struct evidence *seen)
{
    if (has_departed(seen))
        return skip_departed(next, seen);
    // Until it answers it runs none of the program's code, so the stack to come holds for this
    // tick. Only in a wait that the stop does not end may that take so long that it is looked at.
    bool may_take_long =
        seen->stat->state == 'D' || (next.awaits_user_mode && seen->stat->state != 't');
    if (is_asked(&next) && (!may_take_long || seen->hides_calls))
        return repeat(next, seen->stat->state == 't' ? next.state : proc_stat_state(seen->stat));
    if (seen->hides_calls)
        return decide_without_call(next, seen);
    if (!is_newer(seen, READ_CALL, READ_SURVEY))
        return read_first(READ_CALL);
    if (has_good(seen, READ_CALL))
        return decide_by_call(next, seen);
    if (!seen->call_is_forbidden)
        return skip_unreadable(next);
    return has(seen, READ_REFUSAL) ? decide_by_refusal(next, seen) : read_first(READ_REFUSAL);
}

static bool is_ordinary(const struct knowledge *known, const struct evidence *seen)
{
    return known->phase != PHASE_UNSEEN && !is_asked(known) && !seen->hides_calls &&
           !seen->is_young && !seen->has_new_name;
}

// For a thread whose last sample is of no use.
static struct decision decide_afresh(struct knowledge next, const struct evidence *seen)
{
    bool needs_survey = !is_ordinary(&next, seen) || seen->made[READ_CALL].has_failed;
    drop_proof(&next);
    if (has(seen, READ_SURVEY))
        return decide_after_survey(next, seen);
    if (needs_survey)
        return read_first(READ_SURVEY);
    return has(seen, READ_CALL) ? decide_by_call(next, seen) : read_first(READ_CALL);
}

// schedstat proves the stack but not the state: it does not move when a thread is woken, only when
// the thread gets a CPU.
static bool needs_call_first(const struct knowledge *known, const struct evidence *seen)
{
    if (thread_is_proven_blocked(known))
        return seen->may_be_queued;
    return known->phase == PHASE_UNPROVEN && is_ordinary(known, seen);
}

// For a thread that has not had a CPU since its last look.
static struct decision decide_unmoved(const struct knowledge *known, const struct evidence *seen)
{
    bool is_proven = thread_was_seen_off_cpu(known);
    if ((is_asked(known) && known->state == STATE_RUNNING) ||
        (is_proven && !has_good(seen, READ_CALL)))
        return repeat(*known, known->state);
    enum thread_state state = seen->call.is_running ? STATE_RUNNING : known->blocked_state;
    if (is_proven && (known->has_stack || !wants(seen->wanted_states, state)))
        return repeat(*known, state);
    return decide_afresh(*known, seen);
}

struct decision thread_decide(const struct knowledge *known, const struct evidence *seen)
{
    if (!seen->has_schedstat_files)
        return decide_afresh(*known, seen);
    if (!has(seen, READ_SCHEDSTAT))
        return read_first(!has(seen, READ_CALL) && needs_call_first(known, seen) ? READ_CALL
                                                                                 : READ_SCHEDSTAT);
    if (!has_good(seen, READ_SCHEDSTAT))
        return skip_unreadable(*known);
    if (known->has_schedstat && !thread_has_run(known, seen))
        return decide_unmoved(known, seen);

    struct knowledge next = *known;
    restarted_wait_note_run(&next.restarted, known->schedstat, seen->schedstat);
    next.has_schedstat = true;
    next.schedstat = seen->schedstat;
    return decide_afresh(next, seen);
}

struct decision thread_after_blocked_read(const struct knowledge *known,
                                          struct blocked_evidence seen)
{
    struct knowledge next = *known;
    next.schedstat = seen.schedstat;
    next.io_count = seen.is_confirmed ? seen.io_count : 0;
    if (seen.is_confirmed)
        prove_blocked(&next);
    if (!seen.is_confirmed || !seen.stop_would_help || next.state == STATE_DISK || is_asked(known))
        return repeat(next, next.state);
    mark_asked(&next);
    return (struct decision){.action = ACTION_TAKE_RUNNING, .next = next};
}

// A snapshot that was put off can come after a look that has found the thread blocked.
struct decision thread_after_short_snapshot(const struct knowledge *known, enum stops stops)
{
    struct knowledge next = *known;
    if (!thread_may_be_stopped(known, stops) || known->phase == PHASE_UNSEEN || is_asked(known))
        return repeat(next, next.state);
    mark_asked(&next);
    next.awaits_user_mode = true;
    return (struct decision){.action = ACTION_TAKE_RUNNING, .next = next};
}

struct decision thread_after_no_answer(const struct knowledge *known, bool is_refused)
{
    struct knowledge next = *known;
    next.awaits_user_mode = false;
    bool stays_proven = is_refused && thread_is_proven_blocked(known);
    next.phase = stays_proven ? PHASE_BLOCKED : PHASE_UNPROVEN;
    // As under another tracer, with --stop-all.
    if (is_refused && !stays_proven && !known->call.is_running)
        return choose_blocked_read(next, next.state);
    return repeat(next, next.state);
}

struct knowledge thread_after_stat(const struct knowledge *known, const struct proc_stat *stat,
                                   unsigned wanted_states)
{
    struct knowledge next = *known;
    if (stat->state != 'R' && (proc_stat_state(stat) != known->blocked_state ||
                               (!known->has_stack && wants(wanted_states, known->state))))
        drop_proof(&next);
    return next;
}

struct knowledge thread_after_exec(const struct knowledge *known)
{
    struct knowledge next = *known;
    next.has_stack = false;
    next.held = (struct held_place){0};
    next.io_count = 0;
    return next;
}
