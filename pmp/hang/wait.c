#include "pmp/hang/wait.h"

#include <string.h>

const struct wait_traits wait_traits[WAIT_KIND_COUNT] = {
    [WAITS_MUTEX] = {"mutex", .is_lock = true},
    [WAITS_RWLOCK] = {"rwlock", .is_lock = true},
    [WAITS_STDIO_LOCK] = {"stdio_lock", .is_lock = true},
    [WAITS_LOCK] = {"lock", .is_lock = true},
    [WAITS_RUNTIME_LOCK] = {"lock", .is_lock = true},
    [WAITS_FILE_LOCK] = {"file_lock", .is_lock = true},
    [WAITS_JOIN] = {"join", .is_restful = true},
    [WAITS_CONDITION] = {"condition", .is_restful = false},
    [WAITS_SEMAPHORE] = {"semaphore", .is_restful = false},
    [WAITS_BARRIER] = {"barrier", .is_restful = false},
    [WAITS_ONCE] = {"once", .is_lock = true},
    [WAITS_FUTEX] = {"futex", .is_restful = false},
    [WAITS_PIPE] = {"pipe", .is_restful = true},
    [WAITS_FIFO_OPEN] = {"fifo_open", .is_restful = false},
    [WAITS_SOCKET] = {"socket", .is_restful = true},
    [WAITS_ACCEPT] = {"accept", .is_restful = true},
    [WAITS_CONNECT] = {"connect", .is_restful = false},
    [WAITS_FILE] = {"file", .is_restful = true},
    [WAITS_POLL] = {"poll", .is_restful = true},
    [WAITS_CHILD] = {"child", .is_restful = true},
    [WAITS_SLEEP] = {"sleep", .is_restful = true},
    [WAITS_SIGNAL] = {"signal", .is_restful = true},
    [WAITS_OTHER] = {"other", .is_restful = true},
};

void wait_deinit(struct wait *wait)
{
    vec_deinit(&wait->holders);
    *wait = (struct wait){0};
}

void wait_mark_over(struct wait *wait)
{
    wait->is_over = true;
    wait->timeout_s = -1;
    wait->holders.len = 0;
    wait->is_certain = wait->is_inferred = wait->owner_is_gone = wait->is_refused = false;
    if (wait->is_from_memory) {
        wait->object = ON_UNKNOWN;
        wait->file_count = 0;
    }
}

bool wait_shows_timeout(const struct wait *wait)
{
    // A socket or a terminal keeps its timeout to itself; and of other calls pmp knows nothing.
    switch (wait->kind) {
    case WAITS_NOT:
    case WAITS_SOCKET:
    case WAITS_ACCEPT:
    case WAITS_CONNECT:
    case WAITS_FILE:
    case WAITS_OTHER:
        return wait->is_timed;
    default:
        return true;
    }
}

bool wait_is_known_by_call(const struct wait *wait)
{
    bool is_on_file =
        wait->kind == WAITS_FILE || wait->kind == WAITS_PIPE || wait->kind == WAITS_SOCKET;
    return wait->object == ON_UNKNOWN || (is_on_file && wait->direction == TO_NEITHER);
}

#define KEY_OF(...) hash_bytes((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

// Two descriptors of one file are one object.
static uint64_t files_key(const struct wait *wait)
{
    size_t count = wait->file_count > MOST_FILES ? MOST_FILES + 1 : wait->file_count;
    uint64_t key = KEY_OF(count, wait->direction, wait->has_no_partner);
    for (size_t i = 0; i < count && i < DESCRIBED_FILES; i++) {
        const struct wait_file *file = &wait->files[i];
        uint64_t number = file->type == FILE_CLOSED ? (uint64_t)file->fd : file->inode;
        key = KEY_OF(key, file->type, file->name, file->peer, file->name ? 0 : number);
    }
    return key;
}

// A variable is the same one in each process of a program, wherever it was loaded.
static uint64_t futex_key(const struct wait *wait)
{
    if (wait->kind == WAITS_JOIN)
        return wait->holders.len > 0;
    return KEY_OF(wait->futex.variable, wait->futex.runtime, wait->futex.readers,
                  wait->futex.variable ? wait->futex.offset : wait->futex.address);
}

uint64_t wait_object_key(const struct wait *wait, long call)
{
    uint64_t key = 0;
    switch (wait->object) {
    case ON_FUTEX:
        key = futex_key(wait);
        break;
    case ON_DESCRIPTORS:
    case ON_PATH:
        key = files_key(wait);
        break;
    case ON_CHILDREN:
        key = KEY_OF(wait->children.count, wait->children.is_vfork);
        break;
    case ON_SEMAPHORE_SET:
        key = wait->semaphore_set;
        break;
    case ON_UNKNOWN:
    case ON_EVENT:
    case ON_FREEZER:
        break;
    }
    return KEY_OF(key, wait->kind, wait->object, wait_is_known_by_call(wait) ? call : 0);
}

bool holder_lists_equal(const holder_list *a, const holder_list *b)
{
    return a->len == b->len &&
           (!a->len || memcmp(a->data, b->data, a->len * sizeof(*a->data)) == 0);
}

const char *tcp_state_name(unsigned state)
{
    static const char *const names[] = {NULL,         "established", "SYN-SENT",  "SYN-RECEIVED",
                                        "FIN-WAIT-1", "FIN-WAIT-2",  "TIME-WAIT", "closed",
                                        "CLOSE-WAIT", "LAST-ACK",    "listening", "CLOSING"};
    return state < ARRAY_LEN(names) ? names[state] : NULL;
}
