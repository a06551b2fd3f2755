#include "pmp/hang/gather/lock_owner.h"

#include "pmp/hang/gather/processes.h"

#include <stdio.h>
#include <string.h>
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

// The live thread that the process itself knows by that id. All zeros for none, or for no process.
static struct holder find_in(struct proc_cache *cache, const struct snapshot_process *process,
                             pid_t inner_tid)
{
    if (!process)
        return (struct holder){0};
    pid_t tid = process->is_nested ? translate_tid(cache, process->pid, inner_tid) : inner_tid;
    char text[PROC_STAT_SIZE];
    struct proc_stat stat;
    bool lives = proc_read(text, sizeof(text), "/proc/%d/task/%d/stat", process->pid, tid) &&
                 proc_parse_stat(text, &stat) && !proc_stat_is_dead(&stat);
    return lives ? (struct holder){process->pid, tid} : (struct holder){0};
}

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

static struct holder find_in_namespace_of(struct snapshot *snapshot, struct proc_cache *cache,
                                          pid_t pid, pid_t inner_tid)
{
    if (!snapshot_process(snapshot, pid)->is_nested) {
        char status[PROC_STATUS_SIZE];
        proc_read(status, sizeof(status), "/proc/%d/status", inner_tid);
        const struct snapshot_process *process =
            process_read(snapshot, (pid_t)strtol(proc_field(status, "Tgid"), NULL, 10));
        return find_in(cache, process && !process->is_nested ? process : NULL, inner_tid);
    }
    struct holder holder = {0};
    process_list_read(&cache->processes);
    vec_each(other, &cache->processes.rows)
        if (!holder.tid && same_pid_namespace(pid, other->pid))
            holder = find_in(cache, process_read(snapshot, other->pid), inner_tid);
    return holder;
}

void lock_owner_find(struct snapshot *snapshot, struct proc_cache *cache, pid_t pid,
                     const struct glibc_lock *lock, struct wait *wait)
{
    struct holder holder = find_in(cache, snapshot_process(snapshot, pid), lock->inner_tid);
    if (!holder.tid && lock->is_shared)
        holder = find_in_namespace_of(snapshot, cache, pid, lock->inner_tid);
    if (holder.tid) {
        vec_push(&wait->holders, holder);
        wait->is_certain = true;
    } else if (lock->kind != WAITS_JOIN) {
        wait->owner_is_gone = true;
        wait->gone_owner = lock->inner_tid;
        // A shared lock's owner may live in a pid namespace that pmp cannot see.
        wait->is_certain = !lock->is_shared && !lock->outlives_owner;
    }
}
