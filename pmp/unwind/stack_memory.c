#include "pmp/unwind/stack_memory.h"

#include <libunwind-ptrace.h>
#include <string.h>

void stack_memory_init(struct stack_memory *memory, struct stack_copy copy)
{
    memset(memory, 0, offsetof(struct stack_memory, block));
    memory->copy = copy;
}

void stack_memory_init_blocked(struct stack_memory *memory, struct stack_copy copy,
                               const struct target *target)
{
    stack_memory_init(memory, copy);
    memory->beyond_copy = target;
}

void stack_memory_init_held(struct stack_memory *memory, struct stack_copy copy,
                            const struct target *target)
{
    stack_memory_init_blocked(memory, copy, target);
    memory->is_held = true;
}

void stack_memory_init_ptrace(struct stack_memory *memory, pid_t tid)
{
    stack_memory_init_held(memory, (struct stack_copy){0}, NULL);
    memory->by_ptrace = _UPT_create(tid);
}

void stack_memory_deinit(struct stack_memory *memory)
{
    if (memory->by_ptrace)
        _UPT_destroy(memory->by_ptrace);
    memory->by_ptrace = NULL;
}

static bool read_from(struct stack_copy copy, uint64_t addr, uint64_t *word)
{
    if (copy.bytes.size < sizeof(*word) || addr - copy.addr > copy.bytes.size - sizeof(*word))
        return false;
    memcpy(word, copy.bytes.data + (addr - copy.addr), sizeof(*word));
    return true;
}

static bool read_beyond_copy(struct stack_memory *memory, uint64_t addr, uint64_t *word)
{
    const size_t size = sizeof(memory->block);
    uint64_t block_addr = addr / size * size;
    if (block_addr != memory->block_addr) {
        bool is_whole = target_read_all(memory->beyond_copy, block_addr, memory->block, size);
        memory->block_addr = is_whole ? block_addr : 0;
    }
    return memory->block_addr &&
           read_from((struct stack_copy){memory->block_addr, {memory->block, size}}, addr, word);
}

bool stack_memory_read(struct stack_memory *memory, uint64_t addr, uint64_t *word)
{
    if (read_from(memory->copy, addr, word))
        return true;
    memory->went_beyond = true;
    memory->beyond_addr = addr;
    if (memory->by_ptrace)
        return _UPT_access_mem(NULL, addr, word, 0, memory->by_ptrace) == 0;
    return memory->beyond_copy && read_beyond_copy(memory, addr, word);
}
