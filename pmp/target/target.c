#include "pmp/target/target.h"

#include <elf.h>

static size_t read_code(void *target, uint64_t addr, void *buffer, size_t size)
{
    return target_read(target, addr, buffer, size);
}

struct code_reader target_code(const struct target *target)
{
    return (struct code_reader){read_code, (void *)target};
}

struct program_start program_start_decode(struct bytes auxiliary_vector)
{
    struct program_start start = {0};
    struct cursor in = cursor_at(auxiliary_vector, 0);
    for (bool is_first = true; cursor_remaining(&in) >= sizeof(Elf64_auxv_t); is_first = false) {
        uint64_t type = cursor_uint(&in, sizeof(type)), value = cursor_uint(&in, sizeof(value));
        // A 32-bit program's entries are half the size, so the first one's value shows in the type.
        start.is_32_bit |= is_first && type >> 32;
        if (type == AT_RANDOM)
            start.random_addr = value;
        else if (type == AT_PHDR)
            start.headers_addr = value;
        else if (type == AT_SYSINFO_EHDR)
            start.vdso_addr = value;
    }
    return start;
}
