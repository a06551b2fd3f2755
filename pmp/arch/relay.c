// From 2.41, glibc makes each call that can be cancelled through up to three small functions, which
// have names only in its debug file.
#include "pmp/arch/code.h"
#include "pmp/arch/instruction.h"

enum { LARGEST = 192 };

struct first_call {
    uint64_t callee; // 0 if there is none
    bool has_new_arguments;
};

static struct first_call find_first_call(struct code_reader reader, uint64_t addr, size_t size)
{
    uint8_t code[LARGEST];
    size = reader.read(reader.context, addr, code, size);
    struct first_call call = {0};
    for (size_t at = 0; at < size && !call.callee;) {
        struct instruction instruction = instruction_decode((struct bytes){code + at, size - at});
        at += instruction.size ?: size;
        call.has_new_arguments |= instruction_writes_argument(instruction);
        if (instruction.kind == INSTRUCTION_CALL)
            call.callee = addr + at + instruction.value;
    }
    return call;
}

bool code_relays_syscall(struct code_reader reader, uint64_t start, uint64_t end)
{
    if (end - start > LARGEST)
        return false;
    if (code_is_cancellation_point(reader, start))
        return true;
    struct first_call call = find_first_call(reader, start, end - start);
    if (!call.callee || code_is_cancellation_point(reader, call.callee))
        return call.callee;
    // The outermost hands its arguments on as they are. Any other caller is a call of its own.
    uint64_t next = find_first_call(reader, call.callee, LARGEST).callee;
    return !call.has_new_arguments && next && code_is_cancellation_point(reader, next);
}
