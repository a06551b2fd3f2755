// A thread can be woken inside the kernel and go back to sleep without leaving its call, as a
// reader of a socket is when another thread writes to it. It is then seen running, and each stop
// starts its timeout again. So a thread that is always caught in the same wait is left alone for
// twice as long each time, which soon outlasts any timeout.
#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"

void restart_note_stop(struct task *task, const user_registers *user)
{
    struct restarted_wait *wait = &task->restarted;
    struct registers registers = registers_of_stopped(user);
    struct syscall call = registers_syscall(user);
    uint64_t place = peek_claim(registers.value[REGISTER_PC], registers.value[REGISTER_SP]);
    bool is_restarted = tracer_interrupted_a_wait(user) && !syscall_survives_stop(&call);
    if (!is_restarted || place != wait->place)
        wait->times = 0;
    if (!is_restarted)
        return;
    const int64_t first_ns = 5 * NS_PER_MS, longest_ns = 86400 * NS_PER_S;
    wait->spared_ns = !wait->times++ ? first_ns : wait->spared_ns << (wait->spared_ns < longest_ns);
    wait->place = place;
    wait->at_ns = clock_now_ns();
}

// Waking in vain takes a few microseconds. A thread that runs for longer has left its call.
void restart_note_activity(struct task *task, struct proc_schedstat before)
{
    const uint64_t in_vain_ns = 50 * NS_PER_US;
    uint64_t turns = task->schedstat.times_scheduled - before.times_scheduled + 1;
    if (task->schedstat.run_ns - before.run_ns > turns * in_vain_ns + 4 * in_vain_ns)
        task->restarted.times = 0;
}

bool restart_spares(const struct task *task, unsigned times)
{
    const struct restarted_wait *wait = &task->restarted;
    return wait->times >= times && clock_now_ns() - wait->at_ns < wait->spared_ns;
}
