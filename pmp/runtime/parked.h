// Copies the stacks of parked tasks while they may wake at any time.
//
// A task has a record, which says where its stack is. That is read, then the stack, and then the
// record again; the copy holds only if the task has not run in between. Many tasks share each call
// into the kernel, and those that fail are tried again in smaller groups.
#pragma once

#include "collapse/base/vec.h"
#include "pmp/runtime/frame_reader.h"

enum parked_state {
    PARKED_NO_TASK,
    PARKED_STILL,
    PARKED_RUNS,
    PARKED_TORN, // only as the result of all the tries
};

struct parked_task {
    uint64_t addr;
    const uint8_t *record;
    enum parked_state state;
    struct address_range stack; // the part in use
    struct bytes copy;          // of that, or of its inner end
};

struct parked_form {
    size_t record_size;
    // Sets `state`, and for a task that is still, `stack`.
    void (*locate)(void *context, struct parked_task *task);
    bool (*has_run)(void *context, const uint8_t *before, const uint8_t *after);
    void (*visit)(void *context, const struct parked_task *task);
    void *context;
};

// It keeps buffers from one reading to the next. All zeros is a new one.
struct parked_reader {
    VEC(uint8_t) before, after, stacks;
    VEC(uint64_t) again;
};

void parked_reader_deinit(struct parked_reader *reader);
// Visits each task whose record lies at one of the addresses.
void parked_read(struct parked_reader *reader, const struct target *target, const uint64_t *addrs,
                 size_t count, const struct parked_form *form);

static inline uint64_t record_uint(const uint8_t *record, size_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, record + offset, size);
    return value;
}

static inline uint64_t record_word(const uint8_t *record, size_t offset)
{
    return record_uint(record, offset, sizeof(uint64_t));
}
