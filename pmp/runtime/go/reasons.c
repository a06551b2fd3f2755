#include "pmp/runtime/go/reasons.h"

#include "pmp/runtime/patterns.h"

#include <ctype.h>

#define SECOND_WORD "GC assist marking"

struct go_string {
    uint64_t text, len;
};

static bool read_word(struct peek *memory, uint64_t addr, struct go_reason *reason)
{
    struct go_string string;
    *reason = (struct go_reason){0};
    bool is_read = peek_bytes(memory, addr, &string, sizeof(string)) && string.len &&
                   string.len < sizeof(reason->word) &&
                   peek_bytes(memory, string.text, reason->word, string.len);
    for (size_t i = 0; is_read && i < string.len; i++)
        is_read = isprint((unsigned char)reason->word[i]);
    return is_read;
}

// The file has the lengths, though it may leave the pointers to the loader.
static uint64_t find_words(const struct runtime_module *module, struct peek *memory)
{
    enum { PART = 1 << 13, PAIR = 4 };
    GElf_Shdr header;
    if (!elf_file_section(module->exports.file, ".data", &header))
        return 0;
    CLEANUP(free_ptr) uint64_t *words = mem_resize(NULL, PART + PAIR, sizeof(*words));
    for (uint64_t done = 0; done < header.sh_size; done += PART * sizeof(*words)) {
        size_t size = elf_file_read(module->exports.file, header.sh_addr + done, words,
                                    (PART + PAIR) * sizeof(*words));
        for (size_t i = 0; i < PART && i + PAIR <= size / sizeof(*words); i++) {
            uint64_t addr = module->bias + header.sh_addr + done + i * sizeof(*words);
            struct go_reason second;
            if (!words[i + 1] && words[i + 3] == strlen(SECOND_WORD) &&
                read_word(memory, addr + sizeof(struct go_string), &second) &&
                strcmp(second.word, SECOND_WORD) == 0)
                return addr;
        }
        if (!size)
            break;
    }
    return 0;
}

static void classify(struct go_reason *reason)
{
    static const struct {
        const char *pattern;
        enum task_wait wait;
        const char *aim;
    } rows[] = {
        {"chan receive (nil chan)", TASK_WAIT_FOREVER, "to receive from a nil channel"},
        {"chan send (nil chan)", TASK_WAIT_FOREVER, "to send to a nil channel"},
        {"select (no cases)", TASK_WAIT_REST, "in an empty select"},
        {"chan receive*", TASK_WAIT_PEER, "to receive from a channel"},
        {"chan send*", TASK_WAIT_PEER, "to send to a channel"},
        {"select*", TASK_WAIT_PEER, "in a select"},
        {"sync.Mutex.Lock", TASK_WAIT_LOCK, "to lock a mutex"},
        {"sync.RWMutex.RLock", TASK_WAIT_LOCK, "to lock a mutex for reading"},
        {"sync.RWMutex.Lock", TASK_WAIT_LOCK, "to lock a mutex for writing"},
        {"semacquire", TASK_WAIT_PEER, "for a semaphore"},
        {"sync.WaitGroup.Wait*", TASK_WAIT_PEER, "for a wait group"},
        {"sync.Cond.Wait*", TASK_WAIT_PEER, "on a condition variable"},
        {"IO wait", TASK_WAIT_REST, "for input or output"},
        {"sleep", TASK_WAIT_REST, "for time to pass"},
    };
    reason->wait = TASK_WAIT_REST;
    for (size_t i = 0; i < ARRAY_LEN(rows) && !reason->aim; i++) {
        if (patterns_match(PATTERNS(rows[i].pattern), reason->word)) {
            reason->wait = rows[i].wait;
            reason->aim = rows[i].aim;
        }
    }
}

void go_reasons_read(const struct runtime_module *module, struct peek *memory,
                     struct go_reason reasons[MOST_GO_REASONS])
{
    uint64_t words = find_words(module, memory);
    for (size_t i = 0; i < MOST_GO_REASONS; i++) {
        if (!words || !read_word(memory, words + i * sizeof(struct go_string), &reasons[i]))
            reasons[i] = (struct go_reason){.word = "waiting"};
        classify(&reasons[i]);
    }
    peek_take_failure(memory);
}
