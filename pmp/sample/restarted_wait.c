#include "pmp/sample/restarted_wait.h"

#include "collapse/base/clock.h"

#include <sys/param.h>

void restarted_wait_note_stop(struct restarted_wait *wait, struct restart restart, int64_t now_ns)
{
    const int64_t first_ns = 2 * NS_PER_MS, longest_ns = 86400 * NS_PER_S;
    const int64_t slack_ns = 10 * NS_PER_MS;
    if (!restart.place || restart.place != wait->place)
        wait->times = 0;
    if (!restart.place)
        return;
    wait->spared_ns = !wait->times++ ? first_ns : wait->spared_ns << (wait->spared_ns < longest_ns);
    if (restart.timeout_ns)
        wait->spared_ns = MIN(wait->spared_ns, 2 * restart.timeout_ns + slack_ns);
    wait->place = restart.place;
    wait->at_ns = now_ns;
}

// Waking inside a call takes a few microseconds. A thread that runs for longer has left it.
void restarted_wait_note_run(struct restarted_wait *wait, struct proc_schedstat before,
                             struct proc_schedstat after)
{
    const uint64_t wake_ns = 50 * NS_PER_US, spare_wakes = 5;
    uint64_t wakes = after.times_scheduled - before.times_scheduled;
    if (after.run_ns - before.run_ns > (wakes + spare_wakes) * wake_ns)
        wait->times = 0;
}

bool restarted_wait_spares(const struct restarted_wait *wait, unsigned times, int64_t now_ns)
{
    return wait->times >= times && now_ns - wait->at_ns < wait->spared_ns;
}
