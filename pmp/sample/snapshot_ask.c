#include "pmp/sample/snapshot_ask.h"

#include "collapse/base/clock.h"
#include "pmp/sample/lockout.h"

static struct snapshot_question question_for(const struct sampled_thread *thread,
                                             struct proc_schedstat schedstat)
{
    const struct address_space *space = &thread->group->program.space;
    return (struct snapshot_question){
        thread->group->sampling->ticks, schedstat, space->program_seen_ns, space->read_ns,
        lockout_is_likely(thread->group) || thread->user_stop.was_needed ||
            thread->group->sampling->records_tasks};
}

// Whether the maps, which have been checked since, are sure to be those of the snapshot's moment.
static bool maps_fit_snapshot(struct sampled_thread *thread, struct snapshot_question asked)
{
    const struct program *program = &thread->group->program;
    if (program->space.read_ns != asked.maps_read_ns ||
        program->space.program_seen_ns != asked.program_seen_ns)
        return false;
    if (program_check_covers(program, thread->snapshot.asked_ns))
        return true;
    // Nothing could change them while the thread held the lock.
    const struct kernel_snapshot *taken =
        snapshots_peek(thread->group->sampling->snapshots, &thread->snapshot);
    return taken && taken->content == SNAPSHOT_WHOLE &&
           lockout_note_answer(thread, &taken->registers);
}

// It asks before it checks the maps, since that blocks for as long as the thread is in a fork.
bool snapshot_ask(struct sampled_thread *thread, struct proc_schedstat schedstat)
{
    struct sampling *sampling = thread->group->sampling;
    struct snapshot_request *request = &thread->snapshot;
    struct snapshot_question question = question_for(thread, schedstat);
    bool was_open = request->is_open;
    bool is_asked = snapshots_ask(sampling->snapshots, request, question);
    // Its stack would be out of reach until it has moved on.
    const struct registers *off_cpu = snapshots_off_cpu(sampling->snapshots, request);
    if (off_cpu && lockout_may_come_of(thread->group, off_cpu))
        snapshots_await_resuming(sampling->snapshots, request);
    lockout_note_ask(thread, request->asked_ns, schedstat);
    if (stack_walker_refresh_maps(sampling->walker, &thread->stack, clock_now_ns()) ||
        !thread->group->program.space.start.random_addr)
        thread_read_new_names(thread);
    if (maps_fit_snapshot(thread, question))
        return is_asked;
    if (request->is_open && !was_open)
        snapshots_cancel(sampling->snapshots, request);
    return snapshots_ask(sampling->snapshots, request, question_for(thread, schedstat));
}
