// Short, fixed sequences of code.
#include "pmp/arch/code.h"
#include "pmp/arch/instruction.h"

static bool ends_with_kind(struct code_reader reader, uint64_t addr, enum instruction_kind kind)
{
    uint8_t before[8];
    if (reader.read(reader.context, addr - sizeof(before), before, sizeof(before)) < sizeof(before))
        return false;
    for (size_t size = 2; size <= sizeof(before); size++) {
        struct instruction last =
            instruction_decode((struct bytes){before + sizeof(before) - size, size});
        if (last.kind == kind && last.size == size)
            return true;
    }
    return false;
}

bool code_follows_call(struct code_reader reader, uint64_t addr)
{
    return ends_with_kind(reader, addr, INSTRUCTION_CALL) ||
           ends_with_kind(reader, addr, INSTRUCTION_CALL_INDIRECT);
}

static bool starts_with(struct code_reader reader, uint64_t addr, const char *code, size_t size)
{
    uint8_t found[16];
    return reader.read(reader.context, addr, found, size) == size && memcmp(found, code, size) == 0;
}

#define STARTS_WITH(code) starts_with(reader, addr, code, sizeof(code) - 1)

bool code_follows_syscall(struct code_reader reader, uint64_t addr)
{
    return starts_with(reader, addr - 2, "\x0f\x05", 2);
}

bool code_is_signal_return(struct code_reader reader, uint64_t addr)
{
    // mov $SYS_rt_sigreturn, %rax or %eax; syscall
    return STARTS_WITH("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") || STARTS_WITH("\xb8\x0f\0\0\0\x0f\x05");
}

bool code_exits_with_result(struct code_reader reader, uint64_t addr)
{
    // mov %eax, %edi or its wide forms; call
    return ends_with_kind(reader, addr, INSTRUCTION_CALL_INDIRECT) &&
           (STARTS_WITH("\x89\xc7\xe8") || STARTS_WITH("\x48\x89\xc7\xe8") ||
            STARTS_WITH("\x48\x63\xf8\xe8"));
}

bool code_starts_thread(struct code_reader reader, uint64_t addr)
{
    // xor %ebp, %ebp; pop %rdi; call *%r9
    return starts_with(reader, addr - 6, "\x31\xed\x5f\x41\xff\xd1", 6);
}

bool code_starts_program(struct code_reader reader, uint64_t addr)
{
    // and $-16, %rsp; call, with four bytes of distance
    return starts_with(reader, addr - 9, "\x48\x83\xe4\xf0\xe8", 5);
}

bool code_loads_syscall_number(struct bytes code, long number)
{
    // mov $number, %eax
    const uint8_t wanted[] = {0xb8, number & 0xff, number >> 8, 0, 0};
    return memmem(code.data, code.size, wanted, sizeof(wanted));
}

// Code of this CPU cannot be read backwards.
bool code_follows_epilogue(struct code_reader reader, uint64_t addr)
{
    (void)reader, (void)addr;
    return false;
}

// The one that calls the loader has an unwind entry.
int64_t code_pushed_by_stub(struct code_reader reader, uint64_t addr)
{
    (void)reader, (void)addr;
    return 0;
}

bool code_enters_handler(struct code_window *window, uint64_t pc)
{
    struct bytes code = code_window_at(window, pc);
    // mov %rcx, %rsp; or jmp *%rcx
    struct instruction first = instruction_decode(code);
    return (first.kind == INSTRUCTION_MOVE && first.destination == RSP && first.source == RCX) ||
           (first.size == 2 && memcmp(code.data, "\xff\xe1", 2) == 0);
}

bool code_is_cancellation_point(struct code_reader reader, uint64_t addr)
{
    // testb $8, (%rdi); later mov %rsi, %rax and syscall
    uint8_t code[64];
    size_t size = reader.read(reader.context, addr, code, sizeof(code));
    return size == sizeof(code) && memmem(code, 12, "\xf6\x07\x08", 3) &&
           memmem(code, size, "\x48\x89\xf0", 3) && memmem(code, size, "\x0f\x05", 2);
}

enum code_entry code_next_entry(struct code_search search, struct bytes code, uint64_t addr,
                                uint64_t *after)
{
    (void)search, (void)code;
    *after = addr;
    return ENTRY_OTHER;
}

struct code_search code_run_around(struct code_reader reader, uint64_t pc)
{
    return (struct code_search){reader, pc, pc};
}

// Every libc leaves one by calls.
bool code_jumps_out_of_context(struct code_reader reader, uint64_t pc)
{
    (void)reader, (void)pc;
    return false;
}
