// glibc's locks on x86-64, recognised without the help of any symbol.
//
// Many waits share a futex operation and value, so every field that glibc fixes is checked.
#include "pmp/hang/census.h"
#include "pmp/hang/examine.h"

#include <linux/futex.h>
#include <string.h>
#include <unistd.h>

enum { HIGHEST_TID = 1 << 22 };

struct futex_wait {
    uint64_t address;
    int operation;
    uint32_t value;
    bool is_private, is_timed;
};

struct glibc_mutex {
    uint32_t word, count, owner, users, kind, spins;
    uint64_t previous, next; // in a robust list
};

enum {
    MUTEX_TYPE = 3,
    MUTEX_RECURSIVE = 1,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS = 32,
    MUTEX_SHARED = 128,
    MUTEX_ELISION = 256 | 512,
};

struct glibc_rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2], writer, is_shared;
    uint64_t unused[2];
    uint32_t preference;
};

enum { RWLOCK_WRITE_PHASE = 1, RWLOCK_WRITE_LOCKED = 2, RWLOCK_READER_SHIFT = 3 };

// A pthread_t points at this.
struct glibc_thread {
    uint64_t self, dtv, self_again;
    char other[0x2d0 - 24];
    int32_t tid; // 0 or -1 once it has exited
};

enum { THREAD_ALIGNMENT = 64, THREAD_SIZE = 0x800 };

static bool same_pid_namespace(pid_t a, pid_t b)
{
    char links[2][64] = {"", ""};
    for (int i = 0; i < 2; i++) {
        char path[64];
        snprintf(path, sizeof(path), "/proc/%d/ns/pid", i ? a : b);
        if (readlink(path, links[i], sizeof(links[i]) - 1) < 0)
            return false;
    }
    return strcmp(links[0], links[1]) == 0;
}

static struct holder find_in_other_process(struct hang *hang, const struct hang_process *waiter,
                                           pid_t inner_tid)
{
    char status[PROC_STATUS_SIZE];
    if (!waiter->is_nested) {
        proc_read(status, sizeof(status), "/proc/%d/status", inner_tid);
        struct hang_process *process =
            roster_process(hang, (pid_t)strtol(proc_field(status, "Tgid"), NULL, 10));
        bool lives = process && !process->is_nested && roster_outer_tid(process, inner_tid);
        return lives ? (struct holder){process->pid, inner_tid} : (struct holder){0};
    }
    census_take_processes(hang->census);
    vec_each(other, &hang->census->processes) {
        struct hang_process *process =
            same_pid_namespace(waiter->pid, other->pid) ? roster_process(hang, other->pid) : NULL;
        pid_t tid = process ? roster_outer_tid(process, inner_tid) : 0;
        if (tid)
            return (struct holder){process->pid, tid};
    }
    return (struct holder){0};
}

static void set_owner(struct hang *hang, const struct hang_thread *thread, struct wait *wait,
                      pid_t inner_tid, bool is_shared)
{
    struct holder holder = {thread->process->pid, roster_outer_tid(thread->process, inner_tid)};
    if (!holder.tid && is_shared)
        holder = find_in_other_process(hang, thread->process, inner_tid);
    if (holder.tid)
        vec_push(&wait->holders, holder);
    wait->owner_is_gone = !holder.tid;
    wait->gone_owner = holder.tid ? 0 : inner_tid;
    // A shared lock's owner may live in a pid namespace that pmp cannot see.
    wait->is_certain = holder.tid || !is_shared;
}

static bool mutex_fits(const struct glibc_mutex *mutex, const struct futex_wait *futex)
{
    enum { KNOWN = MUTEX_TYPE | MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_SHARED | MUTEX_ELISION };
    bool is_robust = mutex->kind & MUTEX_ROBUST, inherits = mutex->kind & MUTEX_INHERITS;
    if ((mutex->kind & ~KNOWN) || !mutex->users || mutex->users > HIGHEST_TID || !mutex->owner ||
        mutex->owner > HIGHEST_TID || futex->is_private == !!(mutex->kind & MUTEX_SHARED))
        return false;
    enum { LOCK_PI2 = 13 };
    if (inherits != (futex->operation == FUTEX_LOCK_PI || futex->operation == LOCK_PI2))
        return false;
    if (is_robust || inherits)
        return (mutex->word & FUTEX_TID_MASK) == mutex->owner;
    // Rust's Mutex differs in just this, and keeps its data where glibc keeps the owner.
    if (futex->operation != FUTEX_WAIT && !futex->is_timed)
        return false;
    return futex->value == 2 && (mutex->word == 1 || mutex->word == 2) && !mutex->previous &&
           !mutex->next && ((mutex->kind & MUTEX_TYPE) == MUTEX_RECURSIVE) == (mutex->count > 0);
}

static bool read_mutex(struct hang *hang, const struct hang_thread *thread,
                       const struct futex_wait *futex, struct wait *wait)
{
    struct glibc_mutex mutex;
    if (futex->address % 8 || !thread_read(thread, futex->address, &mutex, sizeof(mutex)) ||
        !mutex_fits(&mutex, futex))
        return false;
    wait->kind = WAITS_MUTEX;
    set_owner(hang, thread, wait, (pid_t)mutex.owner, mutex.kind & MUTEX_SHARED);
    // The kernel hands these on when their owner dies.
    if (mutex.kind & (MUTEX_ROBUST | MUTEX_INHERITS))
        wait->is_certain &= !wait->owner_is_gone;
    return true;
}

static bool read_rwlock(struct hang *hang, const struct hang_thread *thread,
                        const struct futex_wait *futex, struct wait *wait)
{
    // The lock is aligned, so the address tells which of its two futexes this is.
    uint64_t address = (futex->address & ~UINT64_C(7)) - offsetof(struct glibc_rwlock, phase_futex);
    struct glibc_rwlock lock;
    if (futex->operation != FUTEX_WAIT_BITSET || (futex->value != 2 && futex->value != 3) ||
        !thread_read(thread, address, &lock, sizeof(lock)) || lock.padding[0] || lock.padding[1] ||
        lock.unused[0] || lock.unused[1] || lock.preference > 2 || lock.writer > HIGHEST_TID ||
        lock.is_shared != !futex->is_private || !(lock.readers & RWLOCK_WRITE_LOCKED) ||
        lock.phase_futex > 3 || !(lock.writers_futex & 1) || lock.writers_futex > 3)
        return false;
    wait->kind = WAITS_RWLOCK;
    wait->address = address;
    if (!(lock.readers & RWLOCK_WRITE_PHASE))
        wait->readers = lock.readers >> RWLOCK_READER_SHIFT;
    else if (lock.writer)
        set_owner(hang, thread, wait, (pid_t)lock.writer, lock.is_shared);
    return true;
}

static bool read_thread(const struct hang_thread *thread, uint64_t address, pid_t *inner_tid)
{
    struct glibc_thread found;
    if (address % THREAD_ALIGNMENT || !thread_read(thread, address, &found, sizeof(found)) ||
        found.self != address || found.self_again != address)
        return false;
    *inner_tid = found.tid > 0 ? found.tid : 0;
    return true;
}

static bool read_stdio_lock(struct hang *hang, const struct hang_thread *thread,
                            const struct futex_wait *futex, struct wait *wait)
{
    struct {
        uint32_t word, count;
        uint64_t owner;
    } lock;
    pid_t inner_tid;
    if (futex->operation != FUTEX_WAIT || futex->value != 2 || !futex->is_private ||
        !thread_read(thread, futex->address, &lock, sizeof(lock)) || !lock.word || lock.word > 2 ||
        !read_thread(thread, lock.owner, &inner_tid))
        return false;
    wait->kind = WAITS_STDIO_LOCK;
    set_owner(hang, thread, wait, inner_tid, false);
    return true;
}

// The futex is the target's tid, or since glibc 2.43 a later field of the same structure.
static bool read_join(struct hang *hang, const struct hang_thread *thread,
                      const struct futex_wait *futex, struct wait *wait)
{
    if (futex->is_private || !futex->value || futex->value > HIGHEST_TID)
        return false;
    uint64_t address = futex->address - offsetof(struct glibc_thread, tid);
    address -= address % THREAD_ALIGNMENT;
    for (pid_t inner_tid; futex->address - address < THREAD_SIZE; address -= THREAD_ALIGNMENT) {
        if (!read_thread(thread, address, &inner_tid))
            continue;
        wait->kind = WAITS_JOIN;
        if (roster_outer_tid(thread->process, inner_tid))
            set_owner(hang, thread, wait, inner_tid, false);
        wait->owner_is_gone = false;
        return true;
    }
    return false;
}

void glibc_lock_read(struct hang *hang, const struct hang_thread *thread, struct wait *wait)
{
    const uint64_t *arguments = thread->blocked.call.arguments;
    struct futex_wait futex = {arguments[0], (int)arguments[1] & FUTEX_CMD_MASK,
                               (uint32_t)arguments[2], arguments[1] & FUTEX_PRIVATE_FLAG,
                               arguments[3]};
    // Most threads of a large pool wait like this, and it is no lock.
    if (futex.operation == FUTEX_WAIT_BITSET && !futex.value)
        return;
    if (!read_mutex(hang, thread, &futex, wait) && !read_rwlock(hang, thread, &futex, wait) &&
        !read_stdio_lock(hang, thread, &futex, wait))
        read_join(hang, thread, &futex, wait);
}
