#include "pmp/trace/stop_effect.h"

#include "pmp/proc/procfs.h"
#include "pmp/proc/seccomp.h"
#include "pmp/target/live.h"

// What a filter allows cannot be read. A strict one need not list restart_syscall, which its
// program never calls, and then kills the thread that a stop sends there.
static bool is_filtered(pid_t tid)
{
    return seccomp_filter_count(tid) > 0;
}

bool stop_is_harmless(pid_t tid, const struct syscall *call)
{
    switch (syscall_stop_effect(call)) {
    case STOP_IS_HARMLESS:
        return !syscall_continues_in_restart(call) || !is_filtered(tid);
    case STOP_IS_HARMLESS_ON_PIPE: {
        // A read from a pipe or an eventfd has no timeout, and has taken nothing while it waits.
        enum descriptor_kind kind = descriptor_kind(tid, (int)call->arguments[0]);
        return kind == DESCRIPTOR_PIPE || kind == DESCRIPTOR_EVENTS;
    }
    case STOP_DISTURBS:
        break;
    }
    return false;
}

// An ignored signal ends the call of a traced thread only.
static bool has_own_signal(pid_t tid, int signal)
{
    struct proc_signals signals;
    if (!proc_read_signals(tid, &signals))
        return false;
    uint64_t coming = (signals.pending & ~signals.blocked) | (signal ? signal_bit(signal) : 0);
    return coming & ~signals.without_effect;
}

// A thread that the kernel has just sent back to make its call again has that call's number where
// the result would be. Only its pc shows the difference.
static bool is_short(const struct call_facts *facts)
{
    return facts->cpu->outcome == CALL_SUCCEEDED && facts->cpu->registers.in_syscall &&
           facts->transfer.done && facts->transfer.done < facts->transfer.size;
}

static void read_transfer(struct call_facts *facts, pid_t pid, pid_t tid)
{
    struct live_target live = live_target(pid, tid);
    struct code_reader memory = target_code(&live.target);
    const struct transfer *transfer = &facts->transfer;
    facts->transfer = transfer_of(&facts->cpu->call, facts->cpu->result, &memory);
    if (!is_short(facts) || transfer->fd < 0)
        return;
    // Most reads are short, so theirs is the one case that must be quick.
    if (transfer->kind == TRANSFER_READS)
        facts->descriptor.kind = descriptor_kind(tid, transfer->fd);
    else
        facts->descriptor = descriptor_read(tid, transfer->fd);
    if (transfer->source_fd >= 0)
        facts->source = descriptor_read(tid, transfer->source_fd);
    if (transfer->source_offset_addr)
        target_read(&live.target, transfer->source_offset_addr, &facts->source.position,
                    sizeof(facts->source.position));
}

struct call_facts call_facts_read(pid_t pid, pid_t tid, const struct cpu_state *cpu, int signal)
{
    struct call_facts facts = {.cpu = cpu};
    if (cpu->outcome == CALL_SUCCEEDED)
        read_transfer(&facts, pid, tid);
    else if (cpu->outcome == CALL_CONTINUES)
        facts.is_filtered = is_filtered(tid);
    else if (cpu->outcome == CALL_GIVES_EINTR &&
             syscall_repeat(cpu->call.number) == REPEAT_ON_SOCKET)
        facts.descriptor.kind = descriptor_kind(tid, (int)cpu->call.arguments[0]);
    enum call_fate fate = call_fate_of(&facts);
    facts.has_signal =
        (fate == FATE_CUT_SHORT || fate == FATE_INTERRUPTED) && has_own_signal(tid, signal);
    return facts;
}

// A write to a file is ended only by a fatal signal, so a short one means that the disk is full.
static bool blocks_until_done(struct descriptor descriptor)
{
    return descriptor.kind != DESCRIPTOR_FILE && descriptor.kind != DESCRIPTOR_UNKNOWN &&
           !descriptor.is_nonblocking;
}

// A copy ends by itself at the end of its source, and when it has filled a pipe.
static bool copy_could_go_on(const struct call_facts *facts)
{
    const struct descriptor *source = &facts->source;
    return facts->descriptor.kind != DESCRIPTOR_PIPE && !facts->descriptor.is_nonblocking &&
           (source->kind == DESCRIPTOR_ENDLESS ||
            (source->kind == DESCRIPTOR_FILE && source->position < source->size));
}

// Bytes that have been written or taken from a queue cannot be had back. Nor may pmp finish the
// call by shifting its arguments: if pmp died meanwhile, the program would send some bytes twice.
static enum call_fate fate_of_short_count(const struct call_facts *facts)
{
    bool is_cut = false;
    switch (facts->transfer.kind) {
    case TRANSFER_NONE:
        break;
    case TRANSFER_READS:
        return facts->descriptor.kind == DESCRIPTOR_ENDLESS ? FATE_STARTED_OVER : FATE_UNTOUCHED;
    case TRANSFER_GENERATES:
        return FATE_STARTED_OVER;
    case TRANSFER_WRITES:
        is_cut = blocks_until_done(facts->descriptor);
        break;
    case TRANSFER_GATHERS:
        // Only a stream is waited on for all its bytes.
        is_cut = facts->transfer.fd < 0 ||
                 (blocks_until_done(facts->descriptor) &&
                  (facts->transfer.counts_messages || !facts->descriptor.keeps_messages));
        break;
    case TRANSFER_COPIES:
        is_cut = copy_could_go_on(facts);
        break;
    }
    return is_cut && !facts->has_signal ? FATE_CUT_SHORT : FATE_UNTOUCHED;
}

// A signal with a handler still gives its EINTR after a repeat has been asked for.
static enum call_fate fate_of_eintr(const struct call_facts *facts)
{
    enum descriptor_kind kind = facts->descriptor.kind;
    switch (syscall_repeat(facts->cpu->call.number)) {
    case REPEAT_ALWAYS:
        return FATE_REPEATED;
    case REPEAT_ON_SOCKET:
        // Where pmp may not look: a read or write that gives EINTR has moved no data.
        if (kind == DESCRIPTOR_SOCKET || kind == DESCRIPTOR_UNKNOWN)
            return FATE_REPEATED;
        break;
    case REPEAT_NEVER:
        break;
    }
    return facts->has_signal ? FATE_UNTOUCHED : FATE_INTERRUPTED;
}

enum call_fate call_fate_of(const struct call_facts *facts)
{
    const struct cpu_state *cpu = facts->cpu;
    if (cpu->outcome == CALL_GIVES_EINTR)
        return fate_of_eintr(facts);
    if (cpu->outcome == CALL_CONTINUES)
        return facts->is_filtered && !syscall_is_restart(cpu->call.number) ? FATE_REPEATED
                                                                           : FATE_UNTOUCHED;
    return is_short(facts) ? fate_of_short_count(facts) : FATE_UNTOUCHED;
}
