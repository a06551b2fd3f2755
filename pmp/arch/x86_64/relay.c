// From 2.41, glibc makes each call that can be cancelled through up to three small functions, which
// have names only in its debug file.
#include "collapse/base/memory.h"
#include "pmp/arch/code.h"
#include "pmp/arch/x86_64/instruction.h"

enum { LARGEST = 192 };

// __syscall_cancel_arch is written by hand: it tests the thread's flags, and takes the call's
// number from its second argument.
static bool is_innermost(struct code_reader reader, uint64_t addr)
{
    uint8_t code[64];
    size_t size = reader.read(reader.context, addr, code, sizeof(code));
    return size == sizeof(code) && memmem(code, 12, "\xf6\x07\x08", 3) &&
           memmem(code, size, "\x48\x89\xf0", 3) && memmem(code, size, "\x0f\x05", 2);
}

struct first_call {
    uint64_t callee; // 0 if there is none
    bool has_new_arguments;
};

static struct first_call find_first_call(struct code_reader reader, uint64_t addr, size_t size)
{
    static const int arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
    uint8_t code[LARGEST];
    size = reader.read(reader.context, addr, code, size);
    struct first_call call = {0};
    for (size_t at = 0; at < size && !call.callee;) {
        struct instruction instruction = instruction_decode((struct bytes){code + at, size - at});
        at += instruction.size ?: size;
        for (size_t i = 0; i < ARRAY_LEN(arguments); i++)
            call.has_new_arguments |= instruction_writes(instruction, arguments[i]);
        if (instruction.kind == INSTRUCTION_CALL)
            call.callee = addr + at + instruction.value;
    }
    return call;
}

bool code_relays_syscall(struct code_reader reader, uint64_t start, uint64_t end)
{
    if (end - start > LARGEST)
        return false;
    if (is_innermost(reader, start))
        return true;
    struct first_call call = find_first_call(reader, start, end - start);
    if (!call.callee || is_innermost(reader, call.callee))
        return call.callee;
    // The outermost hands its arguments on as they are. Any other caller is a call of its own.
    uint64_t next = find_first_call(reader, call.callee, LARGEST).callee;
    return !call.has_new_arguments && next && is_innermost(reader, next);
}
