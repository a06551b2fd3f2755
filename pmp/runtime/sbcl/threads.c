#include "pmp/runtime/sbcl/threads.h"

// Counted from the slot in which a record has its own address.
enum { TID = -5, STACK_START = -2, STACK_END = -1, NEXT = 2 };

void lisp_threads_deinit(struct lisp_threads *threads)
{
    int_map_deinit(&threads->by_tid);
}

static uint64_t slot(struct peek *memory, uint64_t own_addr, int index)
{
    return peek_word(memory, own_addr + (int64_t)index * LISP_WORD);
}

// The address of that slot, or 0.
static uint64_t find_own_slot(struct peek *memory, uint64_t record)
{
    enum { LAST = 48 };
    for (int index = -TID; record && index < LAST; index++)
        if (slot(memory, record, index) == record)
            return record + (uint64_t)index * LISP_WORD;
    return 0;
}

static void read_list(struct lisp_threads *threads, struct peek *memory)
{
    enum { MOST_THREADS = 1 << 15 };
    int_map_deinit(&threads->by_tid);
    uint64_t record = peek_word(memory, threads->list_addr), own;
    for (int i = 0; i < MOST_THREADS && (own = find_own_slot(memory, record)); i++) {
        uint32_t tid = slot(memory, own, TID);
        if (tid)
            int_map_set(&threads->by_tid, tid, record);
        record = slot(memory, own, NEXT);
    }
}

static uint64_t find_known(struct lisp_threads *threads, struct peek *memory, pid_t tid)
{
    uint64_t own = find_own_slot(memory, int_map_get(&threads->by_tid, tid));
    return own && (pid_t)slot(memory, own, TID) == tid ? own : 0;
}

uint64_t lisp_threads_find_exit(struct lisp_threads *threads, struct peek *memory, pid_t inner_tid)
{
    enum { LAST = 12, FRAME_SIZE = 2 * LISP_WORD };
    uint64_t own = find_known(threads, memory, inner_tid);
    if (!own) {
        read_list(threads, memory);
        own = find_known(threads, memory, inner_tid);
    }
    // It has the frame, and then the frame's end, which is cleared after the call.
    for (int index = NEXT + 1; own && index < LAST; index++) {
        uint64_t frame = slot(memory, own, index);
        if (frame >= slot(memory, own, STACK_START) && frame < slot(memory, own, STACK_END) &&
            slot(memory, own, index + 1) == frame + FRAME_SIZE)
            return frame;
    }
    return 0;
}
