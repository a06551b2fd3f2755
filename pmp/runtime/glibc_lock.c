// Many waits share a futex operation and value, so every field that glibc fixes is checked.
#include "pmp/runtime/glibc_lock.h"

#include "pmp/arch/libc_thread.h"

#include <linux/futex.h>
#include <string.h>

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
    MUTEX_CHECKS_ERRORS = 2,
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

// Before glibc 2.25.
struct glibc_old_rwlock {
    uint32_t guard, readers, readers_futex, writers_futex, queued_readers, queued_writers, writer,
        sharing;
    uint8_t elision, unused[15];
    uint32_t prefers_writers;
};

enum { RWLOCK_WRITE_PHASE = 1, RWLOCK_WRITE_LOCKED = 2, RWLOCK_READER_SHIFT = 3 };

// Goes by what stays the same while the mutex changes hands.
static bool has_mutex_shape(const struct glibc_mutex *mutex, const struct futex_wait *futex)
{
    enum { KNOWN = MUTEX_TYPE | MUTEX_ROBUST | MUTEX_INHERITS | MUTEX_SHARED | MUTEX_ELISION };
    bool is_robust = mutex->kind & MUTEX_ROBUST, inherits = mutex->kind & MUTEX_INHERITS;
    if ((mutex->kind & ~KNOWN) || mutex->users > HIGHEST_TID || mutex->owner > HIGHEST_TID ||
        futex->is_private == !!(mutex->kind & MUTEX_SHARED))
        return false;
    enum { LOCK_PI2 = 13 };
    if (inherits != (futex->operation == FUTEX_LOCK_PI || futex->operation == LOCK_PI2))
        return false;
    if (is_robust || inherits)
        return true;
    // Rust's Mutex differs in just this, and keeps its data where glibc keeps the owner.
    if (futex->operation != FUTEX_WAIT && !futex->is_timed)
        return false;
    return futex->value == 2 && mutex->word <= 2 && !mutex->previous && !mutex->next;
}

static bool has_settled_owner(const struct glibc_mutex *mutex)
{
    if (!mutex->users || !mutex->owner)
        return false;
    if (mutex->kind & (MUTEX_ROBUST | MUTEX_INHERITS))
        return (mutex->word & FUTEX_TID_MASK) == mutex->owner;
    return mutex->word && ((mutex->kind & MUTEX_TYPE) == MUTEX_RECURSIVE) == (mutex->count > 0);
}

static bool read_mutex_shape(const struct target *target, const struct futex_wait *futex,
                             struct glibc_mutex *mutex)
{
    return futex->address % 8 == 0 &&
           target_read_all(target, futex->address, mutex, sizeof(*mutex)) &&
           has_mutex_shape(mutex, futex);
}

static bool read_mutex(const struct target *target, const struct futex_wait *futex,
                       struct glibc_lock *found)
{
    struct glibc_mutex mutex;
    if (!read_mutex_shape(target, futex, &mutex))
        return false;
    found->is_changing_hands = !has_settled_owner(&mutex);
    if (found->is_changing_hands)
        return false;
    found->kind = USE_MUTEX;
    found->has_owner = true;
    found->inner_tid = (pid_t)mutex.owner;
    found->is_shared = mutex.kind & MUTEX_SHARED;
    found->inherits_priority = mutex.kind & MUTEX_INHERITS;
    uint32_t type = mutex.kind & MUTEX_TYPE;
    found->is_unchecked = !(mutex.kind & (MUTEX_ROBUST | MUTEX_INHERITS)) &&
                          type != MUTEX_RECURSIVE && type != MUTEX_CHECKS_ERRORS;
    return true;
}

static bool read_rwlock(const struct target *target, const struct futex_wait *futex,
                        struct glibc_lock *found)
{
    // The lock is aligned, so the address tells which of its two futexes this is.
    uint64_t address = (futex->address & ~UINT64_C(7)) - offsetof(struct glibc_rwlock, phase_futex);
    struct glibc_rwlock lock;
    if (futex->operation != FUTEX_WAIT_BITSET || (futex->value != 2 && futex->value != 3) ||
        !target_read_all(target, address, &lock, sizeof(lock)) || lock.padding[0] ||
        lock.padding[1] || lock.unused[0] || lock.unused[1] || lock.preference > 2 ||
        lock.writer > HIGHEST_TID || lock.is_shared != !futex->is_private ||
        !(lock.readers & RWLOCK_WRITE_LOCKED) || lock.phase_futex > 3 ||
        !(lock.writers_futex & 1) || lock.writers_futex > 3)
        return false;
    found->kind = USE_RWLOCK;
    found->address = address;
    found->is_shared = lock.is_shared;
    if (lock.readers & RWLOCK_WRITE_PHASE)
        found->inner_tid = (pid_t)lock.writer;
    else
        found->readers = lock.readers >> RWLOCK_READER_SHIFT;
    found->has_owner = found->inner_tid;
    return true;
}

static bool old_rwlock_fits(const struct glibc_old_rwlock *lock, const struct futex_wait *futex)
{
    static const uint8_t zeros[sizeof(lock->unused)];
    if (lock->guard > 2 || lock->writer > HIGHEST_TID || lock->queued_readers > HIGHEST_TID ||
        lock->queued_writers > HIGHEST_TID || lock->prefers_writers > 1 ||
        lock->sharing != (futex->is_private ? 0 : FUTEX_PRIVATE_FLAG) ||
        memcmp(lock->unused, zeros, sizeof(zeros)) != 0 || !lock->writer == !lock->readers)
        return false;
    if (futex->address % 8)
        return lock->queued_writers && lock->writers_futex == futex->value;
    return lock->queued_readers && lock->readers_futex == futex->value &&
           (lock->writer || (lock->queued_writers && lock->prefers_writers));
}

static bool read_old_rwlock(const struct target *target, const struct futex_wait *futex,
                            struct glibc_lock *found)
{
    uint64_t address =
        (futex->address & ~UINT64_C(7)) - offsetof(struct glibc_old_rwlock, readers_futex);
    struct glibc_old_rwlock lock;
    if (!(futex->operation == FUTEX_WAIT ||
          (futex->operation == FUTEX_WAIT_BITSET && futex->is_timed)) ||
        !target_read_all(target, address, &lock, sizeof(lock)) || !old_rwlock_fits(&lock, futex))
        return false;
    // A mutex that is changing hands can fit too, with its kind in the writer's place.
    struct glibc_mutex mutex;
    if (read_mutex_shape(target, futex, &mutex))
        return false;
    found->kind = USE_RWLOCK;
    found->address = address;
    found->is_shared = lock.sharing;
    found->is_unchecked = true;
    found->readers = lock.readers;
    found->inner_tid = (pid_t)lock.writer;
    found->has_owner = lock.writer;
    return true;
}

static bool read_stdio_lock(const struct target *target, const struct futex_wait *futex,
                            struct glibc_lock *found)
{
    struct {
        uint32_t word, count;
        uint64_t owner;
    } lock;
    if (futex->operation != FUTEX_WAIT || futex->value != 2 || !futex->is_private ||
        !target_read_all(target, futex->address, &lock, sizeof(lock)) || !lock.word ||
        lock.word > 2 || !glibc_thread_at(target_code(target), lock.owner, &found->inner_tid))
        return false;
    found->kind = USE_STDIO_LOCK;
    found->has_owner = true;
    return true;
}

static bool read_join(const struct target *target, const struct futex_wait *futex,
                      struct glibc_lock *found)
{
    bool is_wait = futex->operation == FUTEX_WAIT || futex->operation == FUTEX_WAIT_BITSET;
    if (!is_wait || futex->is_private || !futex->value || futex->value > HIGHEST_TID ||
        !glibc_thread_joined_at(target_code(target), futex->address, &found->inner_tid))
        return false;
    found->kind = USE_JOIN;
    found->has_owner = true;
    return true;
}

struct glibc_lock glibc_lock_read(const struct target *target, const struct syscall *call)
{
    const uint64_t *arguments = call->arguments;
    struct futex_wait futex = {arguments[0], (int)arguments[1] & FUTEX_CMD_MASK,
                               (uint32_t)arguments[2], arguments[1] & FUTEX_PRIVATE_FLAG,
                               arguments[3]};
    struct glibc_lock found = {.kind = USE_UNKNOWN, .address = futex.address};
    // Most threads of a large pool wait like this, and it is no lock of today's glibc.
    if (futex.operation == FUTEX_WAIT_BITSET && !futex.value) {
        read_old_rwlock(target, &futex, &found);
        return found;
    }
    if (!read_mutex(target, &futex, &found) && !read_rwlock(target, &futex, &found) &&
        !read_stdio_lock(target, &futex, &found) && !read_join(target, &futex, &found))
        read_old_rwlock(target, &futex, &found);
    return found;
}
