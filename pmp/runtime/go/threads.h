// The runtime's record of each thread, `m`, and of each goroutine, `g`. Stripping leaves the
// descriptors of their types, so the program itself says where their fields are.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/runtime/frame_reader.h"

enum go_field {
    GO_G_STACK,
    GO_G_THREAD,
    GO_G_SAVED, // its stack pointer, and then its pc
    GO_M_SYSTEM,
    GO_M_CURRENT,
    GO_M_ID,
    GO_M_NEXT,
    // Only the list of goroutines needs the rest.
    GO_G_ID,
    GO_G_STATUS,
    GO_G_REASON,
    GO_G_CALL_SP,
    GO_G_CALL_PC,
    GO_G_START,
    GO_G_CREATOR,
    GO_G_TURNS,
    GO_FIELD_COUNT
};

enum {
    GO_FIELDS_OF_M = (1 << GO_G_ID) - (1 << GO_M_SYSTEM),
    GO_FIELDS_OF_G = (1 << GO_FIELD_COUNT) - 1 - GO_FIELDS_OF_M,
};

enum { MOST_GO_LISTS = 16, GO_DESCRIPTOR_SIZE = 80 };

// All zeros knows nothing.
struct go_threads {
    uint32_t at[GO_FIELD_COUNT];
    unsigned known;                // a bit for each field
    uint64_t lists[MOST_GO_LISTS]; // variables, of which one points to the first `m`
    size_t list_count;
    struct int_map by_id;
};

void go_threads_deinit(struct go_threads *threads);

// Whether these bytes of a file may be the descriptor of either type.
bool go_may_be_descriptor(const uint8_t bytes[GO_DESCRIPTOR_SIZE]);
// Takes the fields from it, if it is one.
void go_threads_learn(struct go_threads *threads, struct peek *memory, uint64_t descriptor);

static inline bool go_threads_are_known(const struct go_threads *threads)
{
    const unsigned needed = (1u << GO_G_ID) - 1;
    return (threads->known & needed) == needed;
}

static inline bool go_tasks_are_known(const struct go_threads *threads)
{
    return threads->known == (1u << GO_FIELD_COUNT) - 1;
}

struct goroutine {
    uint64_t addr; // 0 for none
    struct address_range stack;
    uint64_t saved_sp, saved_pc, saved_link;
};

// What a goroutine has saved takes this many words, and the link register is among the last two.
enum { GO_SAVED_WORDS = 6 };
uint64_t go_saved_link(const uint8_t *saved);

struct goroutine go_goroutine_read(const struct go_threads *threads, struct peek *memory,
                                   uint64_t addr);
// The one that stands for the thread's own stack, and the one that it runs. False if the runtime
// does not know the thread.
bool go_threads_find(struct go_threads *threads, struct peek *memory, pid_t inner_tid,
                     struct goroutine *system, struct goroutine *current);
