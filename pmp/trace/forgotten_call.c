#include "pmp/trace/forgotten_call.h"

#include "pmp/proc/procfs.h"
#include "pmp/proc/seccomp.h"
#include "pmp/target/live.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <unistd.h>

// The kernel still has the first argument of the thread's last call, but shows it only at a stop in
// a call. It goes by the stop's signal information for that, so pmp changes that for a moment. The
// program never sees it: this stop has no signal, or one that is ignored.
static void read_first_argument(pid_t tid, struct cpu_state *cpu)
{
    siginfo_t own;
    if (ptrace(PTRACE_GETSIGINFO, tid, 0, &own) < 0)
        return;
    siginfo_t in_call = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_SETSIGINFO, tid, 0, &in_call);
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call);
    ptrace(PTRACE_SETSIGINFO, tid, 0, &own);
    if (call.op == PTRACE_SYSCALL_INFO_SECCOMP &&
        memcmp(call.seccomp.args + 1, cpu->call.arguments + 1,
               sizeof(call.seccomp.args) - sizeof(uint64_t)) == 0)
        cpu_state_supply_first_argument(cpu, call.seccomp.args[0]);
}

bool forgotten_call_recall(pid_t tid, int signal, struct cpu_state *cpu)
{
    if (cpu->outcome == CALL_NONE)
        return true;
    struct proc_signals signals;
    if (signal &&
        (!proc_read_signals(tid, &signals) || signal_bit(signal) & ~signals.without_effect))
        return false;
    if (cpu->lacks_first_argument)
        read_first_argument(tid, cpu);
    return true;
}

// A handler that ran on the thread's own stack has left these very registers there; perhaps in an
// earlier turn of the same loop.
static bool has_signal_frame(const struct target *target, const struct cpu_state *cpu)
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

// What the first argument says of whether the thread is still in its call. After a handler, the
// kernel gives what that has left in its result register instead.
enum evidence { IS_NOT_IN_CALL, MAY_BE_IN_CALL, FITS_CALL, FITS_AND_IS_HARMLESS };

// For a wait that has no descriptor. A handler can leave what passes for a set of signals or of
// semaphores, so those count only in a program that has none, apart from the two of libc's threads.
static enum evidence weigh_other_wait(const struct target *target, const struct syscall *call,
                                      uint64_t caught)
{
    enum { RING_MAGIC_OFFSET = 16, LIBC_CANCEL = 32, LIBC_SET_IDS = 33 };
    const uint32_t ring_magic = 0xa10a10a1;
    uint64_t first = call->arguments[0];
    uint32_t found;
    if (syscall_is(call->number, "io_getevents"))
        return target_read_all(target, first + RING_MAGIC_OFFSET, &found, sizeof(found)) &&
                       found == ring_magic
                   ? FITS_CALL
                   : IS_NOT_IN_CALL;
    if (syscall_is(call->number, "rt_sigtimedwait") &&
        !target_read_all(target, first, &found, sizeof(found)))
        return IS_NOT_IN_CALL;
    return caught & ~signal_bit(LIBC_CANCEL) & ~signal_bit(LIBC_SET_IDS) ? MAY_BE_IN_CALL
                                                                         : FITS_CALL;
}

static enum evidence weigh_first_argument(const struct target *target, pid_t tid,
                                          const struct cpu_state *cpu, uint64_t caught)
{
    enum syscall_kind use = syscall_kind(cpu->call.number);
    uint64_t first = cpu->call.arguments[0];
    if (use < SYSCALL_READS || (use > SYSCALL_USES_DESCRIPTOR && use != SYSCALL_EPOLLS))
        return cpu->outcome == CALL_GIVES_EINTR ? weigh_other_wait(target, &cpu->call, caught)
                                                : MAY_BE_IN_CALL;
    enum descriptor_kind kind =
        first > INT32_MAX ? DESCRIPTOR_UNKNOWN : descriptor_kind(tid, (int)first);
    if (kind == DESCRIPTOR_UNKNOWN)
        return descriptors_are_visible(tid) ? IS_NOT_IN_CALL : MAY_BE_IN_CALL;
    if (use == SYSCALL_EPOLLS || syscall_is(cpu->call.number, "io_uring_enter")) {
        const char *wanted = use == SYSCALL_EPOLLS ? "[eventpoll]" : "[io_uring]";
        return descriptor_is_anonymous(tid, (int)first, wanted) ? FITS_CALL : IS_NOT_IN_CALL;
    }
    if (kind == DESCRIPTOR_ENDLESS && cpu->outcome == CALL_SUCCEEDED)
        return FITS_AND_IS_HARMLESS;
    // Most handlers leave a small count, or the signal's number.
    bool may_be_left = first <= STDERR_FILENO || (first <= 64 && caught & signal_bit((int)first));
    return kind == DESCRIPTOR_SOCKET && !may_be_left ? FITS_CALL : MAY_BE_IN_CALL;
}

// An epoll call that has a mask of its own has left that in force, unless a handler has returned.
static bool lacks_calls_mask(const struct target *target, const struct syscall *call,
                             uint64_t blocked)
{
    enum { MASK_ARGUMENT = 4 };
    uint64_t mask, addr = call->arguments[MASK_ARGUMENT];
    return syscall_kind(call->number) == SYSCALL_EPOLLS && addr &&
           target_read_all(target, addr, &mask, sizeof(mask)) &&
           (mask & ~signal_bit(SIGKILL) & ~signal_bit(SIGSTOP)) != blocked;
}

// With the thread's own mask back in place, a signal waits for the call to be made again, and then
// ends it.
static bool restore_mask(pid_t tid, uint64_t blocked)
{
    uint64_t own;
    return ptrace(PTRACE_GETSIGMASK, tid, sizeof(own), &own) == 0 &&
           (own == blocked || ptrace(PTRACE_SETSIGMASK, tid, sizeof(own), &own) == 0);
}

// The kernel has put the arguments of such a call back itself, and lets a handler end it. But if
// another thread takes the signal, this one goes on in restart_syscall after all.
static enum call_fate fate_of_timed_wait(pid_t pid, pid_t tid, bool has_signal)
{
    struct proc_stat stat;
    return has_signal && (!seccomp_has_own_filter(pid, tid) ||
                          (proc_read_stat(tid, &stat) && stat.thread_count == 1))
               ? FATE_UNTOUCHED
               : FATE_REPEATED;
}

enum call_fate forgotten_call_prepare(pid_t pid, pid_t tid, const struct cpu_state *cpu,
                                      const struct syscall *seen, enum call_fate fate)
{
    if (fate == FATE_UNTOUCHED)
        return fate;
    struct live_target live = live_target(pid, tid);
    struct proc_signals signals;
    proc_read_signals(tid, &signals);
    bool has_signal = signals.pending & ~signals.blocked & signals.caught;
    if (cpu->outcome == CALL_CONTINUES)
        return fate_of_timed_wait(pid, tid, has_signal);
    enum evidence evidence = cpu->lacks_first_argument
                                 ? MAY_BE_IN_CALL
                                 : weigh_first_argument(&live.target, tid, cpu, signals.caught);
    if (has_signal || evidence == IS_NOT_IN_CALL ||
        lacks_calls_mask(&live.target, &cpu->call, signals.blocked))
        return FATE_UNTOUCHED;
    bool has_frame = has_signal_frame(&live.target, cpu);
    if (fate != FATE_REPEATED && fate != FATE_STARTED_OVER)
        return has_frame ? FATE_UNTOUCHED : fate;

    bool was_seen = seen && !cpu->lacks_first_argument && seen->number == cpu->call.number &&
                    seen->arguments[0] == cpu->call.arguments[0];
    bool is_sure =
        was_seen || evidence == FITS_AND_IS_HARMLESS || (evidence == FITS_CALL && !has_frame);
    if (is_sure && !may_have_come_another_way(&live.target, cpu) &&
        restore_mask(tid, signals.blocked))
        return fate;
    return fate == FATE_REPEATED ? FATE_INTERRUPTED : FATE_CUT_SHORT;
}
