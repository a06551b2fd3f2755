#include "pmp/runtime/go/threads.h"

#include "pmp/runtime/parked.h"

enum { WORD = 8 };
// In a struct's descriptor, and in that of each of its fields.
enum { TYPE_SIZE = 0, TYPE_KIND = 23, TYPE_FIELDS = 56, TYPE_COUNT = 64, TYPE_CAPACITY = 72 };
enum { FIELD_NAME = 0, FIELD_OFFSET = 16, FIELD_SIZE = 24 };
enum {
    KIND_MASK = 0x1f,
    KIND_STRUCT = 25,
    FEWEST_FIELDS = 32,
    MOST_FIELDS = 256,
    LARGEST = 1 << 14
};

void go_threads_deinit(struct go_threads *threads)
{
    int_map_deinit(&threads->by_id);
}

bool go_may_be_descriptor(const uint8_t bytes[GO_DESCRIPTOR_SIZE])
{
    uint64_t count = record_word(bytes, TYPE_COUNT);
    return (bytes[TYPE_KIND] & KIND_MASK) == KIND_STRUCT && count >= FEWEST_FIELDS &&
           count <= MOST_FIELDS && count == record_word(bytes, TYPE_CAPACITY) &&
           record_word(bytes, TYPE_SIZE) < LARGEST;
}

void go_threads_learn(struct go_threads *threads, struct peek *memory, uint64_t descriptor)
{
    enum { SECOND_WORDS = GO_FIELD_COUNT, NAME_COUNT };
    static const char *const names[NAME_COUNT] = {
        [GO_G_STACK] = "stack",       [GO_G_THREAD] = "m",          [GO_G_SAVED] = "sched",
        [GO_M_SYSTEM] = "g0",         [GO_M_CURRENT] = "curg",      [GO_M_ID] = "procid",
        [GO_M_NEXT] = "alllink",      [GO_G_ID] = "goid",           [GO_G_STATUS] = "atomicstatus",
        [GO_G_REASON] = "waitreason", [GO_G_CALL_SP] = "syscallsp", [GO_G_CALL_PC] = "syscallpc",
        [GO_G_START] = "startpc",     [GO_G_CREATOR] = "gopc",      [GO_G_TURNS] = "trackingSeq",
        [SECOND_WORDS] = "morebuf"};
    const unsigned of_g = 1 << GO_G_STACK | 1 << GO_G_THREAD | 1 << GO_G_SAVED | 1 << GO_G_ID;
    const unsigned of_m = GO_FIELDS_OF_M | 1 << SECOND_WORDS;
    uint64_t at[NAME_COUNT] = {0}, field = peek_word(memory, descriptor + TYPE_FIELDS);
    uint64_t count = peek_word(memory, descriptor + TYPE_COUNT);
    unsigned found = 0;
    for (size_t i = 0; i < count && i < MOST_FIELDS && !memory->failed; i++, field += FIELD_SIZE) {
        // A byte of flags, the length, and the text.
        uint64_t name_addr = peek_word(memory, field + FIELD_NAME);
        size_t len = peek_uint(memory, name_addr + 1, 1);
        char name[16] = "";
        peek_bytes(memory, name_addr + 2, name, len < sizeof(name) ? len : 0);
        for (int known = 0; known < NAME_COUNT; known++) {
            if (strcmp(name, names[known]) == 0) {
                found |= 1u << known;
                at[known] = peek_word(memory, field + FIELD_OFFSET);
            }
        }
    }
    // The offsets were doubled before Go 1.19. Each type has a field that is known to come second.
    found = (found & of_g) == of_g                               ? found & GO_FIELDS_OF_G
            : (found & of_m) == of_m && at[SECOND_WORDS] == WORD ? of_m
                                                                 : 0;
    if (peek_take_failure(memory))
        return;
    for (int i = 0; i < GO_FIELD_COUNT; i++) {
        if (found >> i & 1 && at[i] < LARGEST) {
            threads->at[i] = at[i];
            threads->known |= 1u << i;
        }
    }
}

static uint64_t get(const struct go_threads *threads, struct peek *memory, uint64_t object,
                    enum go_field field)
{
    return peek_word(memory, object + threads->at[field]);
}

// Until Go 1.25 a word came before it that is nearly always zero.
uint64_t go_saved_link(const uint8_t *saved)
{
    return record_word(saved, (GO_SAVED_WORDS - 2UL) * WORD)
               ?: record_word(saved, (GO_SAVED_WORDS - 1UL) * WORD);
}

struct goroutine go_goroutine_read(const struct go_threads *threads, struct peek *memory,
                                   uint64_t addr)
{
    if (!addr)
        return (struct goroutine){0};
    uint64_t low = get(threads, memory, addr, GO_G_STACK);
    uint8_t saved[GO_SAVED_WORDS * WORD] = {0};
    peek_bytes(memory, addr + threads->at[GO_G_SAVED], saved, sizeof(saved));
    return (struct goroutine){addr,
                              {low, get(threads, memory, addr + WORD, GO_G_STACK) - low},
                              record_word(saved, 0),
                              record_word(saved, WORD),
                              go_saved_link(saved)};
}

static bool is_thread(const struct go_threads *threads, struct peek *memory, uint64_t m)
{
    bool is_linked =
        m && get(threads, memory, get(threads, memory, m, GO_M_SYSTEM), GO_G_THREAD) == m;
    return !peek_take_failure(memory) && is_linked;
}

static void list_threads(struct go_threads *threads, struct peek *memory)
{
    enum { MOST_THREADS = 1 << 14 };
    int_map_deinit(&threads->by_id);
    for (size_t i = 0; i < threads->list_count && !threads->by_id.count; i++) {
        uint64_t m = peek_word(memory, threads->lists[i]);
        if (!is_thread(threads, memory, m))
            continue;
        for (size_t count = 0; m && count < MOST_THREADS;
             count++, m = get(threads, memory, m, GO_M_NEXT)) {
            // A spare record, for threads that call from C, may keep the id of the last one.
            uint64_t id = get(threads, memory, m, GO_M_ID);
            int_map_set(&threads->by_id, id, int_map_get(&threads->by_id, id) ? UINT64_MAX : m);
        }
    }
}

bool go_threads_find(struct go_threads *threads, struct peek *memory, pid_t inner_tid,
                     struct goroutine *system, struct goroutine *current)
{
    for (int tries = 0; tries < 2; tries++) {
        if (tries)
            list_threads(threads, memory);
        uint64_t m = int_map_get(&threads->by_id, inner_tid);
        if (!is_thread(threads, memory, m) ||
            get(threads, memory, m, GO_M_ID) != (uint64_t)inner_tid)
            continue;
        *system = go_goroutine_read(threads, memory, get(threads, memory, m, GO_M_SYSTEM));
        *current = go_goroutine_read(threads, memory, get(threads, memory, m, GO_M_CURRENT));
        return !peek_take_failure(memory);
    }
    return false;
}
