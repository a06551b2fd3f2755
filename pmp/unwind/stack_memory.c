#include "pmp/unwind/stack_memory.h"

#include "pmp/proc/memory.h"

#include <libunwind-ptrace.h>
#include <string.h>

void stack_memory_init(struct stack_memory *memory, pid_t tid, enum stack_beyond beyond)
{
    memset(memory, 0, offsetof(struct stack_memory, page));
    memory->tid = tid;
    memory->beyond = beyond;
    if (beyond == BEYOND_HELD)
        memory->ptrace_info = _UPT_create(tid);
}

void stack_memory_deinit(struct stack_memory *memory)
{
    if (memory->ptrace_info)
        _UPT_destroy(memory->ptrace_info);
    memory->ptrace_info = NULL;
}

static bool read_from(const uint8_t *bytes, uint64_t start, size_t size, uint64_t addr,
                      uint64_t *word)
{
    if (size < sizeof(*word) || addr - start > size - sizeof(*word))
        return false;
    memcpy(word, bytes + (addr - start), sizeof(*word));
    return true;
}

static bool read_blocked(struct stack_memory *memory, uint64_t addr, uint64_t *word)
{
    uint64_t page_addr = addr / sizeof(memory->page) * sizeof(memory->page);
    if (page_addr != memory->page_addr) {
        size_t size = memory_read(memory->tid, page_addr, memory->page, sizeof(memory->page));
        memory->page_addr = size == sizeof(memory->page) ? page_addr : 0;
    }
    return memory->page_addr &&
           read_from(memory->page, memory->page_addr, sizeof(memory->page), addr, word);
}

bool stack_memory_read(struct stack_memory *memory, uint64_t addr, uint64_t *word)
{
    if (read_from(memory->copy, memory->copy_addr, memory->copy_size, addr, word))
        return true;
    memory->went_beyond = true;
    switch (memory->beyond) {
    case BEYOND_BLOCKED:
        return read_blocked(memory, addr, word);
    case BEYOND_HELD:
        return _UPT_access_mem(NULL, addr, word, 0, memory->ptrace_info) == 0;
    case BEYOND_NOTHING:
        break;
    }
    return false;
}
