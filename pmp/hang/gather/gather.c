#include "pmp/hang/gather/gather.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/processes.h"
#include "pmp/hang/gather/read_wait.h"
#include "pmp/hang/gather/recording.h"
#include "pmp/hang/gather/second_look.h"
#include "pmp/hang/gather/socket_peers.h"

#include <signal.h>
#include <sys/utsname.h>
#include <unistd.h>

// How many threads outside the targets a chain may lead to.
enum { MOST_FOLLOWED = 512 };

struct gathering {
    struct snapshot *snapshot;
    const pid_list *pids;
    const struct selection *selection;
    thread_view_list views;
    struct proc_cache cache;
    struct int_map has_wait; // by tid; a job that starts again goes on from there
};

// Pairs the sampler's last stack with what the thread waits for now. `view` may be NULL.
static void read_wait(struct gathering *gathering, struct snapshot_thread *thread,
                      const struct thread_view *view)
{
    struct proc_syscall now;
    bool is_visible = thread_read_call(thread, &now);
    bool was_blocked = view && view->state != STATE_RUNNING && !view->blocked.is_running;
    bool is_forgotten = is_visible && thread->state == STATE_STOPPED && now.call.number < 0 &&
                        was_blocked && now.sp == view->blocked.sp;
    if ((!is_visible || is_forgotten) && was_blocked && view->is_from_stop) {
        snapshot_process(gathering->snapshot, thread->pid)->hides_calls = true;
        now = thread->state == STATE_RUNNING ? NOT_BLOCKED : view->blocked;
        is_visible = true;
    }
    bool has_left =
        was_blocked && !(is_visible && now.pc == view->blocked.pc && now.sp == view->blocked.sp);
    if (has_left) {
        thread->blocked = view->blocked;
        thread->state = view->state;
    } else if (is_visible) {
        thread->blocked = now;
        thread->state = now.is_running                   ? STATE_RUNNING
                        : was_blocked                    ? view->state
                        : thread->state == STATE_RUNNING ? STATE_SLEEPING
                                                         : thread->state;
    }
    wait_deinit(&thread->wait);
    wait_read(gathering->snapshot, &gathering->cache, thread, &thread->wait);
    if (has_left)
        wait_mark_over(&thread->wait);
    if (thread->state == STATE_DISK)
        proc_read_kernel_stack(thread->pid, thread->tid, &thread->kernel_frames);
    int_map_set(&gathering->has_wait, thread->tid, true);
}

static void read_target_thread(struct gathering *gathering, pid_t pid, pid_t tid,
                               const struct thread_view *view)
{
    struct snapshot_thread *thread = thread_read(gathering->snapshot, pid, tid);
    if (!thread || int_map_get(&gathering->has_wait, tid))
        return;
    snapshot_process(gathering->snapshot, thread->pid)->is_target = true;
    const char *given_name = view ? view->given_name : NULL;
    if (given_name)
        snapshot_rename_thread(thread, given_name);
    thread->is_shown =
        selection_keeps_thread(gathering->selection, tid, given_name ?: thread->name);
    read_wait(gathering, thread, view);
}

// A blocked thread that the sampler had to stop needs a CPU to get back into its wait.
static void await_released(const thread_view_list *views)
{
    int64_t deadline_ns = clock_now_ns() + 200 * NS_PER_MS;
    struct proc_stat stat;
    vec_each(view, views)
        while (view->stops && view->state == STATE_SLEEPING &&
               view->times_scheduled <= SWITCHES_FOR_A_STOP * view->stops &&
               clock_now_ns() < deadline_ns && proc_read_stat(view->tid, &stat) &&
               proc_stat_state(&stat) == STATE_RUNNING)
            usleep(200);
}

static void read_targets(void *context)
{
    struct gathering *gathering = context;
    vec_each(view, &gathering->views)
        read_target_thread(gathering, view->pid, view->tid, view);
    if (gathering->views.len)
        return;
    // A sampler that is stuck has nothing to say, but /proc still has.
    vec_each(pid, gathering->pids) {
        CLEANUP(close_fd) int dir = proc_open("/proc/%d/task", *pid);
        CLEANUP(vec_deinit) pid_list tids = {0};
        proc_list_ids(dir, &tids);
        vec_each(tid, &tids)
            read_target_thread(gathering, *pid, *tid, NULL);
    }
}

// Finds the holders of the thread's wait, and queues those that are threads.
static void follow(struct gathering *gathering, pid_t tid, pid_list *queue)
{
    struct snapshot *snapshot = gathering->snapshot;
    struct snapshot_thread *thread = snapshot_thread(snapshot, tid);
    if (!int_map_get(&gathering->has_wait, tid))
        read_wait(gathering, thread, NULL);
    if (!thread->is_followed)
        wait_find_holders(snapshot, &gathering->cache, thread, &thread->wait);
    if (!thread->is_followed && !thread->wait.is_over)
        socket_peers_find(snapshot, &gathering->cache, thread, &thread->wait);
    thread->is_followed = true;
    // A new row may move this one.
    const holder_list holders = thread->wait.holders;
    vec_each(holder, &holders)
        if (holder->tid && thread_read(snapshot, holder->pid, holder->tid))
            vec_push(queue, holder->tid);
}

static void follow_chains(struct gathering *gathering)
{
    CLEANUP(vec_deinit) pid_list queue = {0};
    CLEANUP(int_map_deinit) struct int_map visited = {0};
    vec_each(thread, &gathering->snapshot->threads)
        if (thread->is_shown)
            vec_push(&queue, thread->tid);
    size_t most = queue.len + MOST_FOLLOWED;
    for (size_t i = 0; i < queue.len && visited.count < most; i++) {
        if (int_map_get(&visited, queue.data[i]))
            continue;
        int_map_set(&visited, queue.data[i], true);
        follow(gathering, queue.data[i], &queue);
    }
}

static void count_other_children(struct snapshot *snapshot, struct process_list *processes)
{
    process_list_read(processes);
    vec_each(process, &snapshot->processes)
        process->other_children = 0;
    vec_each(child, &processes->rows) {
        struct snapshot_process *parent = snapshot_process(snapshot, child->parent);
        if (parent && parent->is_target && child->pid != getpid() && !child->has_exited &&
            !snapshot_process(snapshot, child->pid))
            parent->other_children++;
    }
}

static struct profile *name_stacks(void *recorder, const struct profile *unnamed)
{
    return recorder_name(recorder, unnamed);
}

static void read_beyond_targets(void *context)
{
    struct gathering *gathering = context;
    struct snapshot *snapshot = gathering->snapshot;
    follow_chains(gathering);
    count_other_children(snapshot, &gathering->cache.processes);
    for (size_t i = 0, count = snapshot->processes.len; i < count; i++)
        process_read(snapshot, snapshot->processes.data[i].tracer);
}

// The second look may hold threads, which Ctrl-Z must not leave held.
static void look_again_unsuspended(struct gathering *gathering, struct notes *notes)
{
    sigset_t suspenders, before;
    sigemptyset(&suspenders);
    sigaddset(&suspenders, SIGTSTP);
    sigaddset(&suspenders, SIGTTIN);
    sigaddset(&suspenders, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &suspenders, &before);
    second_look_take(gathering->snapshot, gathering->cache.recorder, notes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static struct origin read_origin(struct snapshot *snapshot)
{
    struct utsname machine = {0};
    char boot_id[64];
    uname(&machine);
    proc_read(boot_id, sizeof(boot_id), "/proc/sys/kernel/random/boot_id");
    boot_id[strcspn(boot_id, "\n")] = '\0';
    return (struct origin){.unix_ns = clock_read_ns(CLOCK_REALTIME),
                           .host = snapshot_string(snapshot, machine.nodename),
                           .kernel = snapshot_string(snapshot, machine.release),
                           .boot_id = snapshot_string(snapshot, boot_id)};
}

struct snapshot *gather_snapshot(struct recorder *recorder, struct census *census,
                                 const pid_list *pids, const struct selection *selection,
                                 struct notes *notes)
{
    struct gathering gathering = {.snapshot = snapshot_create(),
                                  .pids = pids,
                                  .selection = selection,
                                  .cache.recorder = recorder};
    gathering.snapshot->origin = read_origin(gathering.snapshot);
    recorder_threads(recorder, &gathering.views);
    await_released(&gathering.views);
    // Locks are read before frames are named, which takes long enough for them to change hands.
    guard_run(read_targets, &gathering, notes);
    recording_add(gathering.snapshot, recorder, &gathering.views);
    guard_run(read_beyond_targets, &gathering, notes);
    look_again_unsuspended(&gathering, notes);
    vec_each(process, &gathering.snapshot->processes)
        process->cpu_after_ns = process_cpu_ns(process->pid);
    // A sampler that is stuck gives no views, and may yet go on with its census.
    if (gathering.views.len) {
        census_add(census, gathering.snapshot, (struct profile_namer){name_stacks, recorder},
                   &gathering.views);
        census_destroy(census);
    }
    vec_deinit(&gathering.views);
    proc_cache_clear(&gathering.cache);
    int_map_deinit(&gathering.has_wait);
    return gathering.snapshot;
}

void gather_for_comparing(struct snapshot *snapshot)
{
    vec_each(thread, &snapshot->threads) {
        struct snapshot_process *process = snapshot_process(snapshot, thread->pid);
        char text[PROC_STATUS_SIZE];
        struct proc_schedstat counts;
        if (proc_read(text, sizeof(text), "/proc/%d/task/%d/schedstat", thread->pid, thread->tid) &&
            proc_parse_schedstat(text, &counts))
            thread->turns = counts.times_scheduled;
        if (process->is_nested &&
            proc_read(text, sizeof(text), "/proc/%d/task/%d/status", thread->pid, thread->tid))
            thread->inner_tid = proc_inner_id(text);
        if (thread->tid == thread->pid)
            process->inner_pid = thread->inner_tid;
    }
}
