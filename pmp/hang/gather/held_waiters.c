#include "pmp/hang/gather/held_waiters.h"

#include "collapse/base/clock.h"

#include <string.h>
#include <unistd.h>

static const int64_t patience_ns = 200 * NS_PER_MS;

static bool needs_hold(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    return snapshot_process(snapshot, thread->pid)->hides_calls && thread->state != STATE_DISK &&
           stop_is_harmless(thread->tid, &thread->blocked.call);
}

static bool is_in_call(const struct cpu_state *cpu, const struct proc_syscall *wait)
{
    const uint64_t *registers = cpu->registers.value;
    return cpu_state_was_waiting(cpu) && registers[REGISTER_PC] == wait->pc &&
           registers[REGISTER_SP] == wait->sp &&
           memcmp(&cpu->call, &wait->call, sizeof(cpu->call)) == 0;
}

// False if it has yet to stop.
static bool collect(struct held_waiters *held, const struct snapshot_thread *thread)
{
    struct trace_event event;
    struct stopped_thread stopped;
    if (!tracer_poll_thread(thread->tid, &event))
        return false;
    if (event.kind == EVENT_GONE || !tracer_take_registers(thread->pid, &event, NULL, &stopped))
        return true;
    vec_push(&held->stops, event);
    if (is_in_call(&stopped.cpu, &thread->blocked))
        int_map_set(&held->is_in_first_call, thread->tid, true);
    return true;
}

struct held_waiters held_waiters_take(const struct snapshot *snapshot, const bool *suspects)
{
    struct held_waiters held = {0};
    CLEANUP(vec_deinit) pid_list asked = {0};
    for (size_t row = 0; row < snapshot->threads.len; row++) {
        const struct snapshot_thread *thread = &snapshot->threads.data[row];
        if (!suspects[row] || !needs_hold(snapshot, thread))
            continue;
        if (!held.is_tracing)
            tracer_start();
        held.is_tracing = true;
        if (!tracer_attach(thread->tid, &asked) &&
            tracer_interrupt_if_attached(thread->tid, thread->pid))
            vec_push(&asked, thread->tid);
    }
    int64_t deadline_ns = clock_now_ns() + patience_ns;
    vec_each(tid, &asked)
        while (!collect(&held, snapshot_thread(snapshot, *tid)) && clock_now_ns() < deadline_ns)
            usleep(100);
    return held;
}

void held_waiters_release(struct held_waiters *held)
{
    vec_each(event, &held->stops)
        tracer_release(event);
    if (held->is_tracing)
        tracer_end();
    vec_deinit(&held->stops);
    int_map_deinit(&held->is_in_first_call);
}
