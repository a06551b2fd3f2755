#include "pmp/trace/forgotten_call.h"

#include "pmp/proc/procfs.h"
#include "pmp/target/live.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <unistd.h>

static struct proc_signals read_signals(pid_t tid)
{
    char status[PROC_STATUS_SIZE];
    return proc_read(status, sizeof(status), "/proc/%d/task/%d/status", tid, tid)
               ? proc_parse_signals(status)
               : (struct proc_signals){.caught = UINT64_MAX};
}

// The kernel still has the first argument of the thread's last call, but shows it only at a stop in
// a call. It goes by the stop's signal information for that, so pmp changes that for a moment. The
// program never sees it: this stop has no signal, or one that is ignored.
static bool read_first_argument(pid_t tid, struct cpu_state *cpu)
{
    siginfo_t own;
    if (ptrace(PTRACE_GETSIGINFO, tid, 0, &own) < 0)
        return false;
    siginfo_t in_call = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_SETSIGINFO, tid, 0, &in_call);
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call);
    ptrace(PTRACE_SETSIGINFO, tid, 0, &own);
    if (call.op != PTRACE_SYSCALL_INFO_SECCOMP ||
        memcmp(call.seccomp.args + 1, cpu->call.arguments + 1,
               sizeof(call.seccomp.args) - sizeof(uint64_t)) != 0)
        return false;
    cpu_state_supply_first_argument(cpu, call.seccomp.args[0]);
    return true;
}

bool forgotten_call_recall(pid_t tid, int signal, struct cpu_state *cpu)
{
    if (cpu->outcome == CALL_NONE)
        return true;
    if (signal && signal_bit(signal) & ~read_signals(tid).without_effect)
        return false;
    if (cpu->lacks_first_argument)
        read_first_argument(tid, cpu);
    return true;
}

// A handler that ran on the thread's own stack has left these very registers there.
static bool is_back_from_handler(const struct target *target, const struct cpu_state *cpu)
{
    enum { LARGEST_FRAME = 16 << 10 };
    const struct registers *registers = &cpu->registers;
    uint64_t addr = registers->value[REGISTER_SP];
    uint8_t below[LARGEST_FRAME];
    size_t start = sizeof(below);
    // It goes page by page, since the stack may not reach that far.
    while (start) {
        size_t size = MIN(start, (addr - 1) % target->page_size + 1);
        if (!target_read_all(target, addr - size, below + start - size, size))
            break;
        start -= size;
        addr -= size;
    }
    return memmem(below + start, sizeof(below) - start, registers->value, sizeof(registers->value));
}

// The instruction after a call's can also be where the ways meet after another, which has been
// made in a function of its own. The arguments are gone by then.
static bool may_have_come_another_way(const struct target *target, const struct cpu_state *cpu)
{
    uint64_t link, pc = cpu->registers.value[REGISTER_PC];
    struct code_reader code = target_code(target);
    const uint64_t nearby = 1024;
    return registers_link(&cpu->registers, &link) && link - pc + nearby < 2 * nearby &&
           code_flows_to(code, link, pc, pc - SYSCALL_INSTRUCTION_SIZE);
}

// After a handler that had a stack of its own, the kernel gives what that left in its result
// register instead: a small count, say, or the signal's number.
static bool is_surely_first_argument(pid_t tid, const struct syscall *call, uint64_t caught)
{
    uint64_t first = call->arguments[0];
    if (!caught)
        return true;
    if (first > INT32_MAX)
        return false;
    if (syscall_kind(call->number) == SYSCALL_EPOLLS)
        return descriptor_is_anonymous(tid, (int)first, "[eventpoll]");
    if (syscall_is(call->number, "io_uring_enter"))
        return descriptor_is_anonymous(tid, (int)first, "[io_uring]");
    enum descriptor_kind kind = descriptor_kind(tid, (int)first);
    bool may_be_left = first <= STDERR_FILENO || (first <= 64 && caught & signal_bit((int)first));
    enum syscall_kind use = syscall_kind(call->number);
    return use >= SYSCALL_READS && use <= SYSCALL_USES_DESCRIPTOR &&
           (kind == DESCRIPTOR_ENDLESS || (kind == DESCRIPTOR_SOCKET && !may_be_left));
}

// A call that has a mask of its own has left that in force. With the thread's own back in place, a
// signal waits for the call to be made again, and then ends it. False if a program that counts on
// that may not be in its call at all, since the two are the same.
static bool restore_mask(pid_t tid, const struct syscall *call, struct proc_signals signals,
                         uint64_t caught)
{
    enum { MASK_ARGUMENT = 4 };
    uint64_t own;
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(own), &own) < 0)
        return false;
    if (own != signals.blocked)
        return ptrace(PTRACE_SETSIGMASK, tid, sizeof(own), &own) == 0;
    return !caught || syscall_kind(call->number) != SYSCALL_EPOLLS ||
           !call->arguments[MASK_ARGUMENT];
}

enum call_fate forgotten_call_prepare(pid_t pid, pid_t tid, const struct cpu_state *cpu,
                                      enum call_fate fate)
{
    // Every glibc program that has threads catches these, and hardly any gets one.
    const uint64_t of_libc = signal_bit(32) | signal_bit(33);
    // The kernel has put the arguments of such a call back itself.
    if (fate == FATE_UNTOUCHED || cpu->outcome == CALL_CONTINUES)
        return fate;
    struct live_target live = live_target(pid, tid);
    struct proc_signals signals = read_signals(tid);
    if (signals.pending & ~signals.blocked & ~signals.without_effect ||
        (signals.caught && is_back_from_handler(&live.target, cpu)))
        return FATE_UNTOUCHED;
    if (fate != FATE_REPEATED && fate != FATE_STARTED_OVER)
        return fate;
    uint64_t caught = signals.caught & ~of_libc;
    if (!cpu->lacks_first_argument && !may_have_come_another_way(&live.target, cpu) &&
        is_surely_first_argument(tid, &cpu->call, caught) &&
        restore_mask(tid, &cpu->call, signals, caught))
        return fate;
    return fate == FATE_REPEATED ? FATE_INTERRUPTED : FATE_CUT_SHORT;
}
