#include "pmp/sample/disturbance.h"

#include <inttypes.h>

static const char *remedy_for(const struct sampling *sampling)
{
    if (sampling->stops != STOPS_AUTO)
        return "That may happen again; leave out --stops and --stop-all to avoid it";
    if (sampling->snapshots)
        return "pmp stops that thread no more; to stop none, use --stops never";
    return "pmp stops that thread no more, and counts its running time "
           "under " FRAME_NAME_NOT_STOPPED ". To need no stops, run pmp with sudo, where perf "
           "events are allowed; to make none, use "
           "--stops never; to go on with them, --stops running";
}

void disturbance_tell(struct sampled_thread *thread, const struct stopped_thread *stopped)
{
    const struct sampling *sampling = thread->group->sampling;
    if (stopped->fate != FATE_CUT_SHORT && stopped->fate != FATE_INTERRUPTED)
        return;
    OBSERVER_CALL(sampling->observer, note_event, SAMPLING_DISTURBANCE);
    if (thread->known.is_disturbed)
        return;
    CLEANUP(free_ptr)
    char *result = stopped->fate == FATE_INTERRUPTED
                       ? mem_strdup("failed with EINTR")
                       : mem_printf("returned %" PRIu64 " instead of %" PRIu64,
                                    stopped->transfer.done, stopped->transfer.size);
    // There a signal's own work can look the same.
    const char *verb = MACHINE_FORGETS_CALL ? "seems to have cut" : "cut";
    notes_add(sampling->notes,
              "a stop %s short a call to %s in %s (tid %d): it %s, and a program that does not "
              "check for that loses data. %s",
              verb, syscall_name(stopped->cpu.call.number) ?: "the kernel", thread->stat.name,
              thread->files.tid, result, remedy_for(sampling));
}
