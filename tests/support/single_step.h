// What the steppers share.
#pragma once

#include "pmp/arch/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

static inline kernel_registers read_register_set(pid_t tid)
{
    kernel_registers set = {0};
    ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &(struct iovec){&set, sizeof(set)});
    return set;
}

static inline void write_register_set(pid_t tid, kernel_registers set)
{
    ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &(struct iovec){&set, sizeof(set)});
}

// Call before each step. On arm64 a step makes an exclusive store fail, so that its loop would
// never end; this makes the store for the thread.
static inline void pass_exclusive_store(pid_t tid)
{
#ifdef __aarch64__
    kernel_registers set = read_register_set(tid);
    uint32_t word = ptrace(PTRACE_PEEKTEXT, tid, set.pc, NULL);
    if ((word & 0x3fe07c00) != 0x08007c00)
        return;
    uint64_t value = (word & 31) == 31 ? 0 : set.regs[word & 31];
    struct iovec from = {&value, 1u << (word >> 30)};
    struct iovec to = {(void *)set.regs[word >> 5 & 31], from.iov_len};
    set.regs[word >> 16 & 31] = process_vm_writev(tid, &from, 1, &to, 1, 0) < 0;
    set.pc += sizeof(word);
    write_register_set(tid, set);
#else
    (void)tid;
#endif
}
