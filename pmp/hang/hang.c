#include "collapse/base/clock.h"
#include "pmp/hang/census.h"
#include "pmp/hang/examine.h"
#include "pmp/hang/guard.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

// How many threads outside the targets a chain may lead to.
enum { MOST_FOLLOWED = 512 };

struct examination {
    struct hang *hang;
    const pid_list *pids;
    const struct selection *selection;
    thread_view_list views;
};

void hang_destroy(struct hang *hang)
{
    if (!hang)
        return;
    vec_each(thread, &hang->threads) {
        wait_deinit(&(*thread)->wait);
        text_deinit(&(*thread)->kernel);
        free(*thread);
    }
    vec_each(process, &hang->processes) {
        text_deinit(&(*process)->command);
        int_map_deinit(&(*process)->tid_by_inner);
        free(*process);
    }
    vec_each(deadlock, &hang->deadlocks)
        vec_deinit(&deadlock->threads);
    vec_each(group, &hang->groups)
        vec_deinit(&group->threads);
    vec_deinit(&hang->threads);
    vec_deinit(&hang->processes);
    vec_deinit(&hang->deadlocks);
    vec_deinit(&hang->groups);
    int_map_deinit(&hang->process_by_pid);
    int_map_deinit(&hang->thread_by_tid);
    census_destroy(hang->census);
    profile_destroy(hang->profile);
    text_deinit(&hang->verdict);
    free(hang);
}

// Pairs the sampler's last stack with what the thread waits for now. `view` may be NULL.
static void read_wait(struct hang *hang, struct hang_thread *thread, const struct thread_view *view)
{
    struct proc_syscall now;
    bool is_visible = roster_read_call(thread, &now);
    bool was_blocked = view && view->state != STATE_RUNNING && !view->blocked.is_running;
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
    wait_read(hang, thread, &thread->wait);
    if (has_left)
        wait_forget_memory(thread, &thread->wait);
    if (thread->state == STATE_DISK)
        proc_read_kernel_stack(thread->process->pid, thread->tid, &thread->kernel);
    thread->has_wait = true;
}

static void read_target(struct examination *exam, pid_t pid, pid_t tid,
                        const struct thread_view *view)
{
    struct hang_thread *thread = roster_thread(exam->hang, pid, tid);
    if (!thread || thread->has_wait)
        return;
    thread->process->is_target = true;
    thread->is_shown = selection_keeps_thread(exam->selection, tid, thread->name);
    read_wait(exam->hang, thread, view);
}

// A blocked thread that the sampler had to stop needs a CPU to get back into its wait.
static void await_released(const thread_view_list *views)
{
    int64_t deadline_ns = clock_now_ns() + 200 * NS_PER_MS;
    struct proc_stat stat;
    vec_each(view, views)
        while (view->stops && view->state == STATE_SLEEPING &&
               view->times_scheduled <= 2 * view->stops && clock_now_ns() < deadline_ns &&
               proc_read_stat(view->tid, &stat) && stat.state == 'R')
            usleep(200);
}

static void read_targets(void *context)
{
    struct examination *exam = context;
    vec_each(view, &exam->views)
        read_target(exam, view->pid, view->tid, view);
    // A sampler that is stuck has nothing to say, but /proc still has.
    for (size_t i = 0; !exam->views.len && i < exam->pids->len; i++) {
        CLEANUP(close_fd) int dir = proc_open("/proc/%d/task", exam->pids->data[i]);
        CLEANUP(vec_deinit) pid_list tids = {0};
        proc_list_ids(dir, &tids);
        vec_each(tid, &tids)
            read_target(exam, exam->pids->data[i], *tid, NULL);
    }
}

static void follow(struct hang *hang, struct hang_thread *thread, hang_thread_list *queue)
{
    if (!thread->has_wait)
        read_wait(hang, thread, NULL);
    if (!thread->is_followed)
        wait_find_holders(hang, thread, &thread->wait);
    thread->is_followed = true;
    vec_each(holder, &thread->wait.holders) {
        struct hang_thread *next =
            holder->tid ? roster_thread(hang, holder->pid, holder->tid) : NULL;
        if (next)
            vec_push(queue, next);
    }
}

static void follow_chains(void *context)
{
    struct hang *hang = context;
    CLEANUP(vec_deinit) hang_thread_list queue = {0};
    CLEANUP(int_map_deinit) struct int_map seen = {0};
    vec_each(thread, &hang->threads)
        if ((*thread)->is_shown)
            vec_push(&queue, *thread);
    size_t most = queue.len + MOST_FOLLOWED;
    for (size_t i = 0; i < queue.len && seen.count < most; i++) {
        if (int_map_get(&seen, queue.data[i]->tid))
            continue;
        int_map_set(&seen, queue.data[i]->tid, true);
        follow(hang, queue.data[i], &queue);
    }
    for (size_t i = 0, count = hang->processes.len; i < count; i++)
        roster_process(hang, hang->processes.data[i]->tracer);
    deadlocks_find(hang);
    vec_each(process, &hang->processes)
        (*process)->has_run = roster_cpu_ns((*process)->pid) != (*process)->cpu_ns;
    vec_each(thread, &hang->threads)
        if ((*thread)->wait.is_over && (*thread)->activity == ACTIVITY_BLOCKED)
            (*thread)->activity = ACTIVITY_WORKING;
}

static void attach_stacks(struct hang *hang, struct recorder *recorder,
                          const thread_view_list *views)
{
    // A thread that was renamed has several rows.
    CLEANUP(int_map_deinit) struct int_map latest = {0};
    vec_each(row, &hang->profile->threads) {
        const struct thread *other = (void *)int_map_get(&latest, row->key.tid);
        if (row->runs.len &&
            (!other || vec_last(&other->runs)->end_ns < vec_last(&row->runs)->end_ns))
            int_map_set(&latest, row->key.tid, (uintptr_t)row);
    }
    vec_each(view, views) {
        struct hang_thread *thread = roster_find(hang, (struct holder){view->pid, view->tid});
        struct module_ref module;
        if (!thread)
            continue;
        if (!thread->blocked.is_running && view->times_scheduled)
            recorder_locate(recorder, view->pid, thread->blocked.pc, &module, &thread->leaf_offset);
        activity_judge(hang, thread, (void *)int_map_get(&latest, view->tid), view);
    }
}

// NULL unless the lock is, or lies in, a global variable.
static char *name_lock(struct recorder *recorder, struct symbolizer *symbolizer,
                       const struct hang_thread *thread)
{
    struct module_ref module;
    uint64_t offset;
    if (!recorder_locate(recorder, thread->process->pid, thread->wait.address, &module, &offset))
        return NULL;
    struct data_symbol symbol = symbolizer_find_data(symbolizer, module, offset);
    if (!symbol.name)
        return NULL;
    // Only a lock's own start is known; any other futex lies somewhere inside its object.
    return symbol.offset && (wait_traits[thread->wait.kind].is_lock || symbol.offset >= 48)
               ? mem_printf("%s+0x%" PRIx64, symbol.name, symbol.offset)
               : mem_strdup(symbol.name);
}

static void name_futexes(struct hang *hang, struct recorder *recorder,
                         struct symbolizer *symbolizer)
{
    // Each look-up of a new address starts a process.
    enum { MOST_NAMED = 64 };
    CLEANUP(int_map_deinit) struct int_map row_by_lock = {0};
    CLEANUP(vec_deinit) VEC(char *) names = {0};
    size_t others_named = 0;
    vec_each(at, &hang->threads) {
        struct hang_thread *thread = *at;
        if (thread->blocked.call.number != SYS_futex)
            continue;
        futex_classify(hang, thread);
        uint64_t key = hash_u64(thread->wait.address) ^ thread->process->pid;
        bool is_lock = wait_traits[thread->wait.kind].is_lock;
        uint64_t row = int_map_get(&row_by_lock, key);
        if (!row || row > names.len) {
            bool is_wanted = is_lock || others_named < MOST_NAMED;
            vec_push(&names, is_wanted ? name_lock(recorder, symbolizer, thread) : NULL);
            others_named += !is_lock && *vec_last(&names);
            int_map_set(&row_by_lock, key, row = names.len);
        }
        futex_describe(&thread->wait, names.data[row - 1]);
    }
    vec_each(name, &names)
        free(*name);
}

struct hang *hang_examine(struct recorder *recorder, const pid_list *pids,
                          const struct selection *selection, struct notes *notes)
{
    struct hang *hang = mem_zeroed(1, sizeof(*hang));
    hang->census = mem_zeroed(1, sizeof(*hang->census));
    // Locks are read before frames are named, which takes long enough for them to change hands.
    struct examination exam = {hang, pids, selection, {0}};
    recorder_threads(recorder, &exam.views);
    await_released(&exam.views);
    guard_run(read_targets, &exam, notes);

    CLEANUP(harvest_destroy_at_exit) struct harvest *watch = NULL;
    for (struct harvest *harvest; (harvest = recorder_take(recorder));)
        harvest_append(&watch, harvest);
    CLEANUP(symbolizer_destroy_at_exit)
    struct symbolizer *symbolizer = symbolizer_create(recorder_symbolizer_config(recorder), notes);
    hang->profile = watch ? recorder_name(recorder, symbolizer, watch->profile) : profile_create();
    hang->watched_ns = watch && watch->counts.ticks > 1 ? watch->end_ns : 0;
    attach_stacks(hang, recorder, &exam.views);
    vec_deinit(&exam.views);
    name_futexes(hang, recorder, symbolizer);

    guard_run(follow_chains, hang, notes);
    groups_make(hang);
    verdict_make(hang);
    return hang;
}
