// One thread's wait, as plain facts: what it is on, for how long, and who can end it.
#pragma once

#include "collapse/base/intern.h"

#include <sys/types.h>

enum wait_kind {
    WAITS_NOT,
    WAITS_MUTEX,
    WAITS_RWLOCK,
    WAITS_STDIO_LOCK,
    WAITS_LOCK,         // of a language or library that records no owner
    WAITS_RUNTIME_LOCK, // the same, where the runtime has a name and advice for it
    WAITS_FILE_LOCK,
    WAITS_JOIN,
    WAITS_CONDITION,
    WAITS_SEMAPHORE,
    WAITS_BARRIER,
    WAITS_ONCE,
    WAITS_FUTEX,
    WAITS_PIPE,
    WAITS_FIFO_OPEN,
    WAITS_SOCKET,
    WAITS_ACCEPT,
    WAITS_CONNECT,
    WAITS_FILE,
    WAITS_POLL,
    WAITS_CHILD,
    WAITS_SLEEP,
    WAITS_SIGNAL,
    WAITS_OTHER,
    WAIT_KIND_COUNT,
};

struct wait_traits {
    const char *name; // in JSON
    bool is_lock;
    bool is_restful; // idle threads wait so
};

extern const struct wait_traits wait_traits[WAIT_KIND_COUNT];

// What the wait is on. It says which members of `struct wait` describe that.
enum wait_object {
    ON_UNKNOWN,       // the system call, if any, is all that is known
    ON_EVENT,         // a time or a signal, as the kind says
    ON_FUTEX,         // `futex`
    ON_DESCRIPTORS,   // `files`
    ON_PATH,          // `files[0]`, which was given to the call by name
    ON_CHILDREN,      // `children`
    ON_SEMAPHORE_SET, // `semaphore_set`, of System V
    ON_FREEZER,       // its cgroup was frozen while it was in no system call
};

struct wait_file {
    enum wait_file_type {
        FILE_CLOSED, // only `fd` is known
        FILE_OTHER,
        FILE_PIPE,
        FILE_FIFO,
        FILE_TCP,
        FILE_UDP,
        FILE_UNIX_SOCKET,
        FILE_OTHER_SOCKET,
    } type;
    int fd; // unless the wait is ON_PATH
    // A path, or what /proc shows for one, such as "pipe:[41]". For TCP, UDP and Unix sockets, the
    // address, which a Unix socket may lack.
    string_id name;
    string_id peer; // the address at the other end of TCP or UDP
    uint64_t inode; // of a socket
    struct {
        uint8_t state; // of TCP, as the kernel numbers it; or 0
        // In bytes; but a listener's `unread` counts connections.
        uint32_t unread, unsent, unread_by_peer;
        bool is_unaccepted; // the peer has yet to accept it
        pid_t peer_pid;     // if that is local
    } socket;
};

struct lock_words;

struct holder {
    pid_t pid;
    pid_t tid; // 0 where any of several threads could end the wait
};

typedef VEC(struct holder) holder_list;

// A longer list of descriptors is only counted, and the count is exact only up to MOST_FILES.
enum { DESCRIBED_FILES = 3, MOST_FILES = 500 };

// Strings are the snapshot's. All zeros is no wait.
struct wait {
    enum wait_kind kind;
    enum wait_object object;
    enum wait_direction { TO_NEITHER, TO_READ, TO_WRITE } direction;

    struct {
        uint64_t address;   // of the lock, if its layout was recognised; otherwise of the word
        string_id variable; // the global that it lies in, if any
        uint64_t offset;    // into that
        // The module whose variables it lies among, if any, and its offset from that one's base.
        string_id module_path, build_id;
        uint64_t module_offset;
        string_id runtime;              // the name of the one whose WAITS_RUNTIME_LOCK it is
        unsigned readers;               // that hold an rwlock
        const struct lock_words *words; // if that runtime has explained it
    } futex;
    struct wait_file files[DESCRIBED_FILES];
    size_t file_count;
    struct {
        size_t count;  // of those that were found to fit
        bool is_vfork; // an exec ends the wait too
    } children;
    int semaphore_set;

    bool is_timed, is_deadline;
    double timeout_s; // what is left of a deadline, or the length asked for; negative if unknown

    holder_list holders;
    bool is_certain;        // all who have the right to end it are among the holders
    bool is_inferred;       // but the lock does not record its holder, so that may be wrong
    bool is_interruptible;  // the handler of a timer's signal may end it
    bool is_unchecked;      // the lock would let any thread unlock it, as a default mutex does
    bool is_shared;         // the lock lies in memory that other processes can map
    bool has_vague_id;      // its owner's id may be one of a pid namespace that pmp cannot see into
    bool inherits_priority; // the kernel knows the mutex's owner, and looks for cycles itself
    bool is_refused;        // the kernel has refused it such a mutex; which one is unknown
    bool has_other_child;   // for a file lock or a child: its process has one that is no holder
    bool owner_is_gone;     // the lock is held, by no live thread
    pid_t gone_owner;       // as the lock records it, or 0
    bool is_inherited;      // if the waiter holds the file lock too, another process took it
    bool has_lock_fd;       // the first holder of a file lock has it by this descriptor:
    int lock_fd;
    bool has_no_partner; // nobody has the other end of the FIFO open

    bool may_be_woken;   // in a core: its futex has changed since it went to sleep, or is missing
    bool is_from_memory; // the object is what a pointer among the call's arguments led to
    bool is_over;        // the thread had moved on by the time it was examined
};

// "established", "SYN-SENT" and so on; NULL for a number that is none.
const char *tcp_state_name(unsigned state);

void wait_deinit(struct wait *wait);

// For a call that has returned: its holders, and what its arguments pointed to, may be anything by
// now. This frees nothing.
void wait_mark_over(struct wait *wait);

static inline bool wait_is_for_lock(const struct wait *wait)
{
    return wait_traits[wait->kind].is_lock;
}

// It waits for room in a pipe or a socket, or for the other end of one to be opened.
static inline bool wait_is_held_up_by_peer(const struct wait *wait)
{
    return wait->direction == TO_WRITE || wait->kind == WAITS_FIFO_OPEN ||
           wait->kind == WAITS_CONNECT;
}

// libc takes up a wait for its own locks again after a signal's handler, but these calls return.
static inline bool wait_ends_on_signal(const struct wait *wait)
{
    return wait->kind == WAITS_FILE_LOCK || wait->kind == WAITS_CHILD;
}

// Whether `is_timed` can be trusted when it is false.
bool wait_shows_timeout(const struct wait *wait);

// Whether it takes the system call's name to say what the wait is for, as with fsync.
bool wait_is_known_by_call(const struct wait *wait);

// Equal for waits of one kind on what looks like one object. `call` is the system call's number.
uint64_t wait_object_key(const struct wait *wait, long call);

bool holder_lists_equal(const holder_list *a, const holder_list *b);
