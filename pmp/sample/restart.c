// A thread can be woken inside the kernel and go back to sleep without leaving its call, as a
// reader of a socket is when another thread writes to it. It is then seen running, and each stop
// starts its timeout again. So a thread that is always caught in the same wait is left alone for
// twice as long each time, which soon outlasts any timeout.
#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"
#include "pmp/target/live.h"

// A thread that has not left its call has not changed a register, or the stack around it.
static uint64_t fingerprint(const struct target *target, const struct cpu_state *user)
{
    uint8_t around[1024];
    struct registers registers = user->registers;
    size_t size = target_read(target, registers.value[REGISTER_SP] - sizeof(around) / 2, around,
                              sizeof(around));
    return hash_bytes(registers.value, sizeof(registers.value)) ^ hash_bytes(around, size);
}

void restart_note_stop(struct task *task, const struct cpu_state *user)
{
    struct restarted_wait *wait = &task->restarted;
    struct syscall call = user->call;
    bool is_restarted = cpu_state_was_waiting(user) && !tracer_stop_is_harmless(task->tid, &call);
    uint64_t place = is_restarted ? fingerprint(&task->live.target, user) : 0;
    if (!is_restarted || place != wait->place)
        wait->times = 0;
    if (!is_restarted)
        return;
    const int64_t first_ns = 2 * NS_PER_MS, longest_ns = 86400 * NS_PER_S;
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
