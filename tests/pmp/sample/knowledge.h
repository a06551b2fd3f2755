// What the sampler knows of a thread, for the tests of its state machine.
#pragma once

#include "collapse/base/clock.h"
#include "pmp/sample/thread_state.h"

enum { PC = 0x1000, SP = 0x7000 };
static const int64_t now_ns = 100 * NS_PER_S;
static const struct proc_schedstat earlier = {5000, 100, 7}, later = {6000, 100, 8};

static inline struct proc_syscall wait_at(uint64_t pc)
{
    return (struct proc_syscall){.call.number = syscall_number("futex"), .sp = SP, .pc = pc};
}

static const struct proc_syscall running = {.is_running = true, .call.number = -1};

static inline struct knowledge knowledge_of(enum thread_phase phase, enum thread_state state)
{
    bool waits = state != STATE_RUNNING && state != STATE_UNKNOWN;
    return (struct knowledge){
        .phase = phase,
        .state = state,
        .blocked_state = waits ? state : STATE_SLEEPING,
        .has_stack = phase != PHASE_UNSEEN,
        .call = waits ? wait_at(PC) : running,
        .last_wait = wait_at(PC),
        .has_schedstat = phase != PHASE_UNSEEN,
        .schedstat = earlier,
        .schedstat_when_asked = earlier,
    };
}
