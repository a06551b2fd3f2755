#include "pmp/sample/look.h"

#include "collapse/base/clock.h"
#include "pmp/sample/lag.h"
#include "pmp/sample/lockout.h"
#include "pmp/sample/parts.h"
#include "pmp/sample/snapshot_ask.h"
#include "pmp/sample/stop_risks.h"
#include "pmp/sample/waits.h"

#include <errno.h>

// Brings up to date the evidence that a reading can change in passing.
static void note_circumstances(const struct sampled_thread *thread, struct evidence *seen)
{
    const struct thread_group *group = thread->group;
    seen->wanted_states = thread->wanted_states;
    seen->hides_calls = thread_hides_calls(thread);
    seen->is_32_bit = group->program.space.start.is_32_bit;
    seen->stop_risks_setuid = thread_may_lose_setuid(thread);
}

static struct evidence first_evidence(const struct sampled_thread *thread, bool may_be_queued)
{
    const struct thread_group *group = thread->group;
    const struct sampling *sampling = group->sampling;
    struct evidence seen = {
        .now_ns = sampling->now_ns,
        .stops = sampling->stops,
        .has_snapshots = sampling->snapshots,
        .has_schedstat_files = sampling->has_schedstat_files,
        .is_young = program_is_young(&group->program, sampling->now_ns),
        .has_new_name = thread->has_new_name ||
                        thread->named_program_ns != group->program.space.program_seen_ns,
        .may_be_queued = may_be_queued,
        .stat = &thread->stat,
    };
    note_circumstances(thread, &seen);
    return seen;
}

// A dead thread will never answer.
static bool read_stat(struct sampled_thread *thread)
{
    struct running_reader *reader = thread->group->sampling->reader;
    if (!thread_read_stat(thread))
        return false;
    if (thread->request.is_open && proc_stat_is_dead(&thread->stat))
        reader->withdraw(reader, &thread->request, NO_ANSWER_ENDED);
    return true;
}

// Does all the slow work first, for which there is no time between the look and the stop.
static bool survey(struct sampled_thread *thread)
{
    struct sampling *sampling = thread->group->sampling;
    if (thread->request.is_open && !thread->known.awaits_user_mode)
        sampling->reader->check(sampling->reader, &thread->request);
    // Nothing can be read through a leader that has exited before the others.
    if (!thread->stat.is_exiting)
        stack_walker_refresh_maps(sampling->walker, &thread->stack, clock_now_ns());
    if (!read_stat(thread))
        return false;
    thread_follow_exec(thread);
    if (!thread->request.is_open && !thread->stat.is_exiting)
        thread_follow_given_name(thread);
    if (thread->stat.state == 'R' && thread->wanted_states >> STATE_RUNNING & 1)
        stack_walker_read_tables(sampling->walker, &thread->stack);
    return true;
}

static enum refusal_cause find_refusal_cause(struct sampled_thread *thread)
{
    // The files of a thread that has given up its memory belong to root.
    if (!thread_read_stat(thread) || thread->stat.is_exiting)
        return REFUSED_WHILE_EXITING;
    if (live_target_is_forbidden(&thread->stack.live)) {
        thread_explain_refusal(thread);
        return REFUSED_MEMORY_TOO;
    }
    // The process was changing its credentials.
    struct proc_syscall unused;
    if (thread_files_read_call(&thread->files, &unused) || thread->files.is_gone)
        return REFUSED_BRIEFLY;
    notes_add(thread->group->sampling->notes,
              "/proc/PID/task/TID/syscall is forbidden, so sleeping threads are stopped too; for "
              "another user's process, pmp needs CAP_DAC_READ_SEARCH as well");
    thread->group->program.hides_calls = true;
    return REFUSED_CALLS_ONLY;
}

static void make_reading(struct sampled_thread *thread, enum reading reading, struct evidence *seen)
{
    bool is_good = true;
    switch (reading) {
    case READ_CALL:
        is_good = thread_files_read_call(&thread->files, &seen->call);
        seen->call_is_forbidden = !is_good && (errno == EPERM || errno == EACCES);
        break;
    case READ_SCHEDSTAT:
        is_good = thread_files_read_schedstat(&thread->files, &seen->schedstat);
        break;
    case READ_STAT:
        is_good = read_stat(thread);
        break;
    case READ_SURVEY:
        is_good = survey(thread);
        break;
    case READ_WAIT:
        seen->real_call = blocked_real_call(&thread->stack.live.target, &seen->call);
        seen->stop_is_harmless =
            seen->stops == STOPS_ALL && stop_is_harmless(thread->files.tid, &seen->call.call);
        siblings_note_wait(&thread->group->siblings, &thread->sibling, &thread->files,
                           &seen->call.call);
        filter_risk_note_wait(&thread->filter_risk, &seen->call.call,
                              thread->group->sampling->now_ns);
        break;
    case READ_SWITCHES:
        seen->switches = thread_files_read_switches(&thread->files);
        break;
    case READ_REFUSAL:
        seen->refusal = find_refusal_cause(thread);
        break;
    case READ_SNAPSHOT:
        is_good = snapshot_ask(thread, seen->schedstat);
        break;
    case READ_IO_COUNT:
        seen->io_count = thread_files_read_io_count(&thread->files);
        break;
    case READ_RISKS:
        seen->is_risky = lockout_bars_stop(thread) || stop_risks_bar_attaching(thread);
        break;
    case READ_STACK_PRINT:
        seen->stack_print = stack_print_read(&thread->stack.live.target,
                                             thread->known.stopped_wait.sp, thread->stack.top);
        break;
    case READING_COUNT:
        break;
    }
    evidence_note_reading(seen, reading, is_good);
    note_circumstances(thread, seen);
    if (reading == READ_SCHEDSTAT && thread_has_run(&thread->known, seen))
        thread_files_keep_all(&thread->files, true);
}

// The thread's state and call, as they are now known, with this stack.
static struct observation observation_of(const struct sampled_thread *thread,
                                         const struct stack *stack, uint64_t claim)
{
    const struct knowledge *known = &thread->known;
    bool waits = state_is_waiting(known->state);
    return (struct observation){
        known->state, stack, waits ? known->call.call.number : -1,
        NULL,         claim, .part = known->state == STATE_RUNNING ? thread->part : PART_UNKNOWN};
}

static void skip(struct sampled_thread *thread, enum skip why)
{
    const struct stack kernel_worker = {.end = STACK_COMPLETE};
    if (why == SKIP_32_BIT)
        notes_add(thread->group->sampling->notes,
                  "%s is a 32-bit program, and pmp unwinds only " MACHINE_NAME
                  ": its samples count as lost",
                  thread->group->name);
    const struct stack *stack = why == SKIP_MISSED          ? MISSED_STACK
                                : why == SKIP_SPARED        ? SPARED_STACK
                                : why == SKIP_KERNEL_WORKER ? &kernel_worker
                                                            : NULL;
    thread_observe(thread, observation_of(thread, stack, 0));
}

static void spare_after_all(struct sampled_thread *thread, struct user_mode_stop how)
{
    thread_settle_answer(thread, SPARED_STACK);
    // What a snapshot held is to stand.
    if (how.signal)
        stack_walker_end_claims(thread->group->sampling->walker, &thread->stack);
    look_after_no_answer(thread, true);
}

void look_with_stop(struct sampled_thread *thread, struct user_mode_stop how)
{
    struct sampling *sampling = thread->group->sampling;
    struct running_request *request = &thread->request;
    if (request->is_open) {
        if (thread->known.awaits_user_mode)
            sampling->reader->check(sampling->reader, request);
        return;
    }
    stack_walker_expect_hold(sampling->walker, &thread->stack);
    if (stop_risks_have_arisen(thread)) {
        spare_after_all(thread, how);
        return;
    }
    request->cpu = thread->stat.cpu;
    request->user_mode = how;
    request->last_wait = thread->known.last_wait.call;
    sampling->reader->ask(sampling->reader, request);
    if (!request->is_open)
        return;
    lockout_note_ask(thread, request->asked_ns, thread->known.schedstat);
    // The thread needs about this long to stop anyway.
    if (stack_walker_refresh_maps(sampling->walker, &thread->stack, request->asked_ns))
        thread_read_new_names(thread);
    thread->asked_program_ns = thread->group->program.space.program_seen_ns;
    sampling->reader->await_briefly(sampling->reader, request);
}

// Returns whether the thread must be asked for its registers after all.
static bool sample_blocked(struct sampled_thread *thread, bool wait_is_newer, bool may_stop)
{
    struct sampling *sampling = thread->group->sampling;
    const struct proc_syscall *wait = &thread->known.call;
    struct text *kernel = sampling->wants_kernel_frames ? &sampling->kernel_frames : NULL;
    int64_t program_seen_ns = thread->group->program.space.program_seen_ns;
    uint64_t io_count = stop_risks_io_count(thread, &wait->call);
    struct blocked_result read =
        blocked_read(sampling->walker,
                     (struct blocked_thread){&thread->files, &thread->stack, &thread->last_stop,
                                             wait, thread->known.schedstat, wait_is_newer, kernel,
                                             thread->known.state == STATE_STOPPED});
    if (thread->group->program.space.program_seen_ns != program_seen_ns)
        thread_read_new_names(thread);
    bool is_confirmed = read.outcome == BLOCKED_CONFIRMED;
    bool would_stop = read.stop_would_help && may_stop &&
                      thread_may_be_stopped(&thread->known, sampling->stops) &&
                      !stop_risks_bar_attaching(thread);
    struct decision decision = thread_after_blocked_read(
        &thread->known,
        (struct blocked_evidence){is_confirmed, would_stop, read.schedstat, io_count});
    thread->known = decision.next;

    // If it has moved on, the first look still stands: the sample takes the next stack that is
    // confirmed at this place.
    bool needs_stop = decision.action == ACTION_TAKE_RUNNING;
    bool awaits_better = needs_stop || read.outcome == BLOCKED_MOVED_ON;
    struct observation seen =
        observation_of(thread, &read.stack, awaits_better ? claim_on_place(wait->pc, wait->sp) : 0);
    seen.kernel = read.has_kernel_frames ? kernel : NULL;
    thread_observe(thread, seen);
    waits_note_look(thread, &read.wait, &read.stack);
    if (is_confirmed && !needs_stop)
        stack_walker_settle(sampling->walker, &thread->stack, &read.registers, &read.stack,
                            thread->request.is_open && !thread->known.awaits_user_mode);
    if (needs_stop)
        thread->last_stop =
            (struct last_stop){.switches_before = thread_files_read_switches(&thread->files)};
    return needs_stop;
}

void look_for_snapshot_in_wait(struct sampled_thread *thread)
{
    struct sampling *sampling = thread->group->sampling;
    struct proc_schedstat schedstat;
    struct proc_syscall wait;
    if (!thread_files_read_schedstat(&thread->files, &schedstat) ||
        !thread_files_read_call(&thread->files, &wait) || wait.is_running)
        return;
    snapshots_collect(sampling->snapshots);
    if (!thread->snapshot.is_open)
        return;
    struct blocked_result read =
        blocked_read(sampling->walker,
                     (struct blocked_thread){&thread->files, &thread->stack, &thread->last_stop,
                                             &wait, schedstat, true, NULL, false});
    if (read.outcome != BLOCKED_CONFIRMED ||
        thread->snapshot.program_seen_ns != thread->group->program.space.program_seen_ns)
        return;
    snapshots_cancel(sampling->snapshots, &thread->snapshot);
    thread_settle_answer(thread, &read.stack);
}

void look_after_no_answer(struct sampled_thread *thread, bool is_refused)
{
    struct decision decision = thread_after_no_answer(&thread->known, is_refused);
    thread->known = decision.next;
    if (decision.action == ACTION_READ_BLOCKED)
        sample_blocked(thread, false, false);
}

static void restate(struct sampled_thread *thread)
{
    OBSERVER_CALL(thread->group->sampling->observer, restate, thread->stack.account,
                  thread->known.state, thread->part);
}

static void act(struct sampled_thread *thread, const struct decision *decision,
                const struct evidence *seen)
{
    enum thread_state state_before = thread->known.state;
    parts_note_look(thread, decision, seen);
    thread->known = decision->next;
    switch (decision->action) {
    case ACTION_READ:
        break;
    case ACTION_REPEAT:
        if (thread->known.state != state_before || state_before == STATE_RUNNING)
            restate(thread);
        break;
    case ACTION_READ_BLOCKED:
        if (sample_blocked(thread, seen->made[READ_CALL].turn > seen->made[READ_SCHEDSTAT].turn,
                           true))
            look_with_stop(thread, ANY_MODE);
        break;
    case ACTION_TAKE_SNAPSHOT:
        // Otherwise the last one stands.
        if (thread->snapshot.is_open)
            thread_observe(thread, observation_of(thread, NULL, CLAIM_ON_ANSWER));
        else
            restate(thread);
        break;
    case ACTION_TAKE_RUNNING:
        thread_observe(thread, observation_of(thread, NULL, CLAIM_ON_ANSWER));
        look_with_stop(thread, ANY_MODE);
        break;
    case ACTION_SKIP:
        skip(thread, decision->skip);
        break;
    }
}

static void note_share(struct sampled_thread *thread)
{
    const struct sampling *sampling = thread->group->sampling;
    struct share_point now = {sampling->ticks, sampling->now_ns, thread->known.schedstat,
                              thread->group->program.space.program_seen_ns};
    share_check_note_look(&thread->shares, now, thread->known.state == STATE_RUNNING);
}

// It has blocked before it could stop in user mode, and cannot be let go without a stop. If it woke
// just then, that could land in its next call; so only one that has slept for a while is stopped.
static void release_sleeper(struct sampled_thread *thread)
{
    const int64_t patience_ns = 50 * NS_PER_MS;
    struct sampling *sampling = thread->group->sampling;
    if (!thread->known.awaits_user_mode || !thread_is_proven_blocked(&thread->known) ||
        thread->user_stop.has_tried_release ||
        sampling->now_ns - thread->request.asked_ns < patience_ns)
        return;
    thread->user_stop.has_tried_release = true;
    if (stop_is_harmless(thread->files.tid, &thread->known.call.call) && look_is_needless(thread))
        sampling->reader->check(sampling->reader, &thread->request);
}

// It has blocked the signal, and its turns may be too short for a snapshot to find its own code.
static void release_if_signal_is_blocked(struct sampled_thread *thread)
{
    const int64_t patience_ns = 100 * NS_PER_MS;
    struct sampling *sampling = thread->group->sampling;
    if (thread->known.awaits_user_mode &&
        sampling->now_ns - thread->request.asked_ns > patience_ns &&
        stop_signal_is_sent(&thread->request.stop_signal))
        sampling->reader->check(sampling->reader, &thread->request);
}

struct look_result look_at(struct sampled_thread *thread, bool may_be_queued)
{
    struct sampling *sampling = thread->group->sampling;
    if (thread->stack.has_waiting_copy)
        stack_walker_finish_copies(sampling->walker);

    if (thread->part == PART_QUEUED)
        share_check_note_queued(&thread->shares);

    const struct address_space *space = &thread->group->program.space;
    int64_t program_seen_ns = space->program_seen_ns;
    struct evidence seen = first_evidence(thread, may_be_queued);
    struct decision decision;
    while ((decision = thread_decide(&thread->known, &seen)).action == ACTION_READ)
        make_reading(thread, decision.reading, &seen);
    if (space->program_seen_ns != program_seen_ns)
        lag_note_first_look(thread);
    bool ran = thread_has_run(&thread->known, &seen);
    if (!thread->known.has_schedstat)
        thread->first_schedstat = decision.next.schedstat;
    act(thread, &decision, &seen);
    if (decision.action != ACTION_REPEAT && decision.action != ACTION_READ_BLOCKED)
        waits_note_look(thread, &thread->known.call, NULL);
    thread->group->waits.has_run |= ran || thread->known.state == STATE_RUNNING;
    if (thread->known.state == STATE_RUNNING)
        lockout_note_runner(&thread->group->runners, thread->files.tid);
    siblings_note_look(&thread->group->siblings, &thread->sibling);
    if (seen.made[READ_SNAPSHOT].turn)
        snapshots_collect(sampling->snapshots);
    if (thread->snapshot.is_open && thread->known.state != STATE_RUNNING &&
        !snapshots_is_put_off(sampling->snapshots, &thread->snapshot))
        look_for_snapshot_in_wait(thread);

    if (decision.action != ACTION_REPEAT && !seen.made[READ_STAT].turn &&
        !seen.made[READ_RISKS].turn)
        thread_read_stat_for_next_look(thread);
    if (ran)
        release_if_signal_is_blocked(thread);
    else if (thread->known.state != STATE_RUNNING)
        release_sleeper(thread);
    if (ran && !thread->request.is_open && !thread->snapshot.is_open)
        thread_follow_given_name(thread);
    const struct knowledge *known = &thread->known;
    if (decision.action != ACTION_REPEAT || ran)
        thread_book_cpu(thread);
    if (known->has_schedstat && !thread->files.is_gone)
        note_share(thread);
    return (struct look_result){
        .is_gone = thread->files.is_gone,
        .has_run = ran,
        .is_proven_blocked = thread_is_proven_blocked(known),
        .is_resting = known->phase == PHASE_BLOCKED && known->state != STATE_RUNNING,
        .run_ns = known->schedstat.run_ns,
        .queued_ns = known->schedstat.wait_ns,
    };
}

bool look_is_needless(struct sampled_thread *thread)
{
    struct proc_schedstat now;
    return thread->group->sampling->has_schedstat_files &&
           thread_files_read_schedstat(&thread->files, &now) &&
           proc_schedstat_equal(now, thread->known.schedstat);
}

bool look_is_outdated(struct sampled_thread *thread)
{
    struct proc_stat before = thread->stat;
    if (!thread_is_proven_blocked(&thread->known) || !thread_read_stat(thread))
        return false;
    thread_follow_given_name(thread);
    thread->known = thread_after_stat(&thread->known, &thread->stat, thread->wanted_states);
    // A new name may have come with an exec, by which another thread has taken this one's id.
    return !thread_is_proven_blocked(&thread->known) || strcmp(before.name, thread->stat.name) != 0;
}
