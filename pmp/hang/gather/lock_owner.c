#include "pmp/hang/gather/lock_owner.h"

#include "pmp/hang/gather/processes.h"

#include <linux/kcmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t inner_key(pid_t pid, pid_t inner_tid)
{
    return (uint64_t)pid << 32 | (uint32_t)inner_tid;
}

static pid_t translate_tid(struct proc_cache *cache, pid_t pid, pid_t inner_tid)
{
    // No thread has that id, so it can mark the process as read.
    uint64_t mark = inner_key(pid, -1);
    if (!int_map_get(&cache->tid_by_inner, mark)) {
        int_map_set(&cache->tid_by_inner, mark, true);
        CLEANUP(close_fd) int dir = proc_open("/proc/%d/task", pid);
        CLEANUP(vec_deinit) pid_list tids = {0};
        proc_list_ids(dir, &tids);
        char status[PROC_STATUS_SIZE];
        vec_each(tid, &tids)
            if (proc_read(status, sizeof(status), "/proc/%d/task/%d/status", pid, *tid))
                int_map_set(&cache->tid_by_inner, inner_key(pid, proc_inner_id(status)), *tid);
    }
    return (pid_t)int_map_get(&cache->tid_by_inner, inner_key(pid, inner_tid));
}

// The live thread that the process itself knows by that id. All zeros for none.
static struct holder find_in(struct proc_cache *cache, pid_t pid, bool is_nested, pid_t inner_tid)
{
    pid_t tid = is_nested ? translate_tid(cache, pid, inner_tid) : inner_tid;
    char text[PROC_STAT_SIZE];
    struct proc_stat stat;
    bool lives = tid && proc_read(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid) &&
                 proc_parse_stat(text, &stat) && !proc_stat_is_dead(&stat);
    return lives ? (struct holder){pid, tid} : (struct holder){0};
}

struct holder lock_owner_in_process(const struct snapshot *snapshot, struct proc_cache *cache,
                                    pid_t pid, pid_t inner_tid)
{
    return inner_tid > 0
               ? find_in(cache, pid, snapshot_process(snapshot, pid)->is_nested, inner_tid)
               : (struct holder){0};
}

static void set_holder(struct snapshot *snapshot, struct holder holder, struct wait *wait)
{
    if (process_read(snapshot, holder.pid))
        vec_push(&wait->holders, holder);
}

// A child of vfork runs in its parent's memory, so there the parent's threads own the locks.
static void find_in_parent(struct snapshot *snapshot, struct proc_cache *cache, pid_t pid,
                           pid_t inner_tid, struct wait *wait)
{
    struct proc_stat stat;
    if (!proc_read_stat(pid, &stat) || !stat.has_not_execed)
        return;
    long order = syscall(SYS_kcmp, pid, stat.parent, KCMP_VM, 0, 0);
    const struct snapshot_process *parent = order > 0 ? NULL : process_read(snapshot, stat.parent);
    if (!parent)
        return;
    struct holder holder = find_in(cache, parent->pid, parent->is_nested, inner_tid);
    bool shares_memory = order == 0;
    if (shares_memory && holder.tid)
        set_holder(snapshot, holder, wait);
    else if (shares_memory || holder.tid)
        wait->is_certain = false;
}

static void find_private_owner(struct snapshot *snapshot, struct proc_cache *cache, pid_t pid,
                               const struct glibc_lock *lock, struct wait *wait)
{
    struct holder holder = lock_owner_in_process(snapshot, cache, pid, lock->inner_tid);
    wait->is_certain = true;
    if (holder.tid)
        set_holder(snapshot, holder, wait);
    else
        find_in_parent(snapshot, cache, pid, lock->inner_tid, wait);
}

// Every live thread that has this id in its own pid namespace.
static holder_list find_namesakes(struct proc_cache *cache, pid_t inner_tid)
{
    holder_list found = {0};
    char status[PROC_STATUS_SIZE];
    struct holder holder = {0};
    if (proc_read(status, sizeof(status), "/proc/%d/status", inner_tid) &&
        !proc_status_is_nested(status))
        holder =
            find_in(cache, (pid_t)strtol(proc_field(status, "Tgid"), NULL, 10), false, inner_tid);
    if (holder.tid)
        vec_push(&found, holder);
    process_list_read(&cache->processes);
    vec_each(process, &cache->processes.rows)
        if (process->is_nested && (holder = find_in(cache, process->pid, true, inner_tid)).tid)
            vec_push(&found, holder);
    return found;
}

// A byte of shared memory. It has no device, since an overlay shows one file under several.
struct shared_byte {
    uint64_t inode, file_offset;
};

static bool maps_byte(const struct maps *maps, struct shared_byte byte)
{
    vec_each(row, &maps->rows)
        if (row->is_shared && row->inode == byte.inode &&
            byte.file_offset - row->file_offset < row->end - row->start)
            return true;
    return false;
}

static bool sees_every_pid_namespace(void)
{
    static const ino_t first_namespace = 0xeffffffc;
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == first_namespace;
}

// An id may be stale, or from another pid namespace, so the owner must also map the lock.
static void find_shared_owner(struct snapshot *snapshot, struct proc_cache *cache,
                              const struct snapshot_thread *waiter, pid_t inner_tid,
                              struct shared_byte byte, struct wait *wait)
{
    CLEANUP(vec_deinit) holder_list namesakes = find_namesakes(cache, inner_tid);
    CLEANUP(vec_deinit) holder_list owners = {0};
    bool is_nested = snapshot_process(snapshot, waiter->pid)->is_nested;
    wait->is_shared = true;
    wait->has_vague_id = !sees_every_pid_namespace();
    vec_each(namesake, &namesakes) {
        const struct maps *maps = proc_cache_maps(cache, namesake->pid, namesake->tid);
        bool is_forbidden = !maps->rows.len;
        wait->has_vague_id |= is_forbidden;
        // Without maps to go by, only a thread of the waiter's own namespace is believed.
        if (is_forbidden ? !is_nested && namesake->tid == inner_tid : maps_byte(maps, byte))
            vec_push(&owners, *namesake);
    }
    // Of several, the waiter is the least likely. With none, the owner may be out of sight.
    vec_each(owner, &owners)
        if (owners.len == 1 || owner->tid != waiter->tid)
            set_holder(snapshot, *owner, wait);
    wait->is_certain = owners.len == 1 && wait->holders.len;
}

static const struct map_row *find_row(const struct maps *maps, uint64_t addr)
{
    vec_each(row, &maps->rows)
        if (row->start <= addr && addr < row->end)
            return row;
    return NULL;
}

void lock_owner_find(struct snapshot *snapshot, struct proc_cache *cache,
                     const struct snapshot_thread *waiter, const struct glibc_lock *lock,
                     struct wait *wait)
{
    // Every robust mutex says that it is shared, but only the memory that it lies in can tell.
    const struct map_row *row =
        lock->is_shared ? find_row(proc_cache_maps(cache, waiter->pid, waiter->tid), lock->address)
                        : NULL;
    if (lock->is_shared && !row)
        return;
    if (row && row->is_shared) {
        struct shared_byte byte = {row->inode, row->file_offset + (lock->address - row->start)};
        find_shared_owner(snapshot, cache, waiter, lock->inner_tid, byte, wait);
    } else {
        find_private_owner(snapshot, cache, waiter->pid, lock, wait);
    }
    lock_owner_conclude(lock, wait);
}

void lock_owner_conclude(const struct glibc_lock *lock, struct wait *wait)
{
    wait->is_unchecked = lock->is_unchecked;
    wait->inherits_priority = lock->inherits_priority;
    if (wait->holders.len)
        return;
    // A join ends when its thread exits, and the kernel then hands on a mutex that it manages.
    wait->is_certain &= lock->kind != USE_JOIN && !lock->inherits_priority;
    wait->owner_is_gone = lock->kind != USE_JOIN;
    wait->gone_owner = lock->inner_tid;
}
