#include "pmp/hang/gather/outside_holders.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/processes.h"
#include "pmp/hang/gather/read_wait.h"

#include <string.h>

struct search {
    const holder_requests *requests;
    struct snapshot *snapshot;
    struct proc_cache cache;
    int64_t cpu_ns;
};

// Each holder of a lock is in the way. Of several children or ends of a pipe, none is to blame.
static void answer(struct search *search, struct holder_request *request)
{
    struct snapshot_thread *thread = thread_read(search->snapshot, request->pid, request->tid);
    if (!thread)
        return;
    thread->blocked = request->call;
    wait_deinit(&thread->wait);
    wait_read(search->snapshot, &search->cache, thread, &thread->wait);
    wait_find_holders(search->snapshot, &search->cache, thread, &thread->wait);
    const struct wait *wait = &thread->wait;
    if (!wait->holders.len || (wait->holders.len > 1 && wait->kind != WAITS_FILE_LOCK))
        return;
    struct holder holder = wait->holders.data[0];
    request->holder_pid = holder.pid;
    request->holder_tid = holder.tid;
    request->lock_fd = wait->has_lock_fd ? wait->lock_fd : -1;
    memcpy(request->holder_name, snapshot_process(search->snapshot, holder.pid)->name,
           PROC_NAME_SIZE);
}

static void answer_all(void *context)
{
    struct search *search = context;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    vec_each(request, search->requests)
        answer(search, *request);
    search->cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
}

int64_t outside_holders_find(const holder_requests *requests)
{
    struct search search = {requests, .snapshot = snapshot_create()};
    guard_run(answer_all, &search, NULL);
    proc_cache_clear(&search.cache);
    snapshot_destroy(search.snapshot);
    return search.cpu_ns;
}
