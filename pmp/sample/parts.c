#include "pmp/sample/parts.h"

#include "collapse/base/clock.h"
#include "pmp/sample/part_rule.h"

#include <sched.h>

// Stopping a thread, or sleeping until it stops, gives its CPU to the next in the queue, which may
// have its look on the same tick. Only the first can have had that CPU without pmp.
static enum running_part cpu_if_first(struct sampling *sampling, int cpu, uint64_t tick)
{
    if (int_map_get(&sampling->tick_by_cpu, cpu + 1) == tick + 1)
        return PART_QUEUED;
    int_map_set(&sampling->tick_by_cpu, cpu + 1, tick + 1);
    return PART_CPU;
}

static void settle(struct sampled_thread *thread, enum running_part part)
{
    thread->part = part;
    OBSERVER_CALL(thread->group->sampling->observer, settle_part, thread->stack.account, part);
}

static void settle_pending(struct sampled_thread *thread, struct proc_schedstat now,
                           bool has_stopped)
{
    enum running_part part = part_at_first_reading(thread->pending.schedstat, now, has_stopped,
                                                   hash_u64(clock_now_ns()));
    if (!part)
        return;
    if (part == PART_CPU && has_stopped)
        part = cpu_if_first(thread->group->sampling, thread->pending.cpu, thread->pending.tick);
    settle(thread, part);
}

static enum running_part part_on_own_cpu(struct sampled_thread *thread)
{
    struct sampling *sampling = thread->group->sampling;
    struct proc_sched sched;
    if (!thread_files_read_sched(&thread->files, &sched))
        return PART_UNKNOWN;
    enum running_part part =
        own_turn_part_of(&sampling->own_turn, sampling->reader->run_ns_at_sleep, &sched);
    return part == PART_CPU ? cpu_if_first(sampling, thread->stat.cpu, sampling->ticks) : part;
}

// It was running at the look, and had no CPU some microseconds later. It may have gone to sleep.
static enum running_part part_off_cpu(struct sampled_thread *thread, struct proc_schedstat at_look)
{
    struct proc_syscall call;
    struct proc_schedstat now;
    bool is_asleep = !thread->group->program.hides_calls &&
                     thread_files_read_call(&thread->files, &call) && !call.is_running;
    if (!thread_files_read_schedstat(&thread->files, &now))
        return PART_UNKNOWN;
    return part_before_leaving_cpu(at_look, now, is_asleep, hash_u64(clock_now_ns()));
}

static enum running_part find_part(struct sampled_thread *thread, const struct evidence *seen)
{
    const struct knowledge *known = &thread->known;
    if (thread_was_seen_off_cpu(known) && !thread_has_run(known, seen))
        return PART_QUEUED;
    bool has_asked = seen->made[READ_SNAPSHOT].turn && !seen->made[READ_SNAPSHOT].has_failed;
    enum presence presence = has_asked ? thread->snapshot.presence : PRESENCE_UNKNOWN;
    if (presence == PRESENCE_ON_CPU)
        return PART_CPU;
    if (!seen->made[READ_STAT].turn && !seen->made[READ_RISKS].turn)
        thread_read_stat_for_next_look(thread);
    if (thread->stat.cpu == sched_getcpu())
        return part_on_own_cpu(thread);
    return presence == PRESENCE_OFF_CPU ? part_off_cpu(thread, seen->schedstat) : PART_PENDING;
}

void parts_note_look(struct sampled_thread *thread, const struct decision *decision,
                     const struct evidence *seen)
{
    bool has_schedstat = seen->made[READ_SCHEDSTAT].turn && !seen->made[READ_SCHEDSTAT].has_failed;
    if (thread->part == PART_PENDING && has_schedstat)
        settle_pending(thread, seen->schedstat, false);
    bool was_pending = thread->part == PART_PENDING;
    bool is_wanted =
        decision->next.state == STATE_RUNNING && thread->wanted_states >> STATE_RUNNING & 1;
    thread->part = is_wanted && has_schedstat ? find_part(thread, seen) : PART_UNKNOWN;
    // It has neither got nor lost a CPU since.
    if (was_pending && (thread->part == PART_CPU || thread->part == PART_QUEUED))
        settle(thread, thread->part);

    if (decision->action == ACTION_TAKE_SNAPSHOT)
        snapshots_note_part(thread->group->sampling->snapshots, &thread->snapshot, thread->part);
    if (thread->part != PART_PENDING || was_pending)
        return;
    thread->pending =
        (struct pending_part){.tick = thread->group->sampling->ticks, .cpu = thread->stat.cpu};
    // It is read again, so that the part is of the same moment as the stack.
    if (!thread_files_read_schedstat(&thread->files, &thread->pending.schedstat))
        thread->part = PART_UNKNOWN;
}

// Its run time may not have been brought up to date, but the timer fires only on a CPU.
void parts_note_snapshot(struct sampled_thread *thread)
{
    struct proc_schedstat now;
    if (thread->part != PART_PENDING || !thread_files_read_schedstat(&thread->files, &now))
        return;
    uint64_t random = hash_u64(clock_now_ns());
    settle(thread,
           part_at_first_reading(thread->pending.schedstat, now, false, random) ?: PART_CPU);
}

void parts_note_stop(struct sampled_thread *thread, const struct proc_schedstat *schedstat,
                     bool was_waiting)
{
    if (thread->part != PART_PENDING)
        return;
    // It has gone to sleep since the look, so its stack is not where it used a CPU.
    if (was_waiting)
        settle(thread, PART_UNKNOWN);
    else if (schedstat)
        settle_pending(thread, *schedstat, true);
}
