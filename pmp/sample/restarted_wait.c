#include "pmp/sample/restarted_wait.h"

#include "collapse/base/clock.h"

void restarted_wait_note_stop(struct restarted_wait *wait, uint64_t place, int64_t now_ns)
{
    const int64_t first_ns = 2 * NS_PER_MS, longest_ns = 86400 * NS_PER_S;
    if (!place || place != wait->place)
        wait->times = 0;
    if (!place)
        return;
    wait->spared_ns = !wait->times++ ? first_ns : wait->spared_ns << (wait->spared_ns < longest_ns);
    wait->place = place;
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
