#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"

#include <sys/stat.h>

void process_add(struct sampler *sampler, pid_t pid)
{
    struct proc_stat stat;
    int task_dir = proc_open("/proc/%d/task", pid);
    if (task_dir < 0 || !proc_read_stat(pid, &stat)) {
        if (!proc_errno_is_gone())
            notes_add(sampler->notes, "some processes are left out: cannot open their files: %m");
        close_fd(&task_dir);
        return;
    }
    struct process *process = mem_zeroed(1, sizeof(*process));
    process->pid = pid;
    process->task_dir = task_dir;
    process->is_blind = !sampler->proc_shows_waits;
    process->found_ns = sampler->ticks || sampler->config.command_pid ? clock_now_ns() : 0;
    process->quiet.has_clock = clock_getcpuclockid(pid, &process->quiet.clock) == 0;
    memcpy(process->name, stat.name, PROC_NAME_SIZE);
    address_space_init(&process->space, sampler->store, live_target(pid, pid).target.page_size);
    sampler->spare_fds--;
    vec_push(&sampler->processes, process);
    int_map_set(&sampler->process_by_pid, pid, (uintptr_t)process);
}

void process_destroy(struct sampler *sampler, struct process *process)
{
    vec_each(task, &process->tasks)
        task_destroy(sampler, *task);
    if (int_map_get(&sampler->process_by_pid, process->pid) == (uintptr_t)process)
        int_map_remove(&sampler->process_by_pid, process->pid);
    vec_deinit(&process->tasks);
    vec_deinit(&process->warm);
    address_space_deinit(&process->space);
    close_fd(&process->task_dir);
    sampler->spare_fds++;
    free(process);
}

bool process_is_young(const struct process *process, int64_t now_ns)
{
    const int64_t youth_ns = 100 * NS_PER_MS;
    return !process->space.start.random_addr || now_ns - process->space.program_seen_ns < youth_ns;
}

void process_verify(struct sampler *sampler, struct task *task, int64_t as_of_ns)
{
    // Less than it takes to unload one library and load another.
    const int64_t trusted_ns = 100 * NS_PER_US;
    struct process *process = task->process;
    if (as_of_ns - process->verified_ns < trusted_ns)
        return;
    int64_t checked_ns = clock_now_ns();
    enum space_change change = address_space_check(&process->space, &task->live.target);
    if (change != SPACE_SAME) {
        capture_unwind_all(sampler);
        address_space_update(&process->space, &task->live.target, change);
    }
    if (change == SPACE_OTHER_PROGRAM) {
        process->is_blind = !sampler->proc_shows_waits;
        task->stack_top = 0;
        task->needs_live_walk = false;
    }
    process->verified_ns = process->space.start.random_addr ? checked_ns : 0;
}

void process_prepare(struct sampler *sampler, struct process *process)
{
    if (process->prepared_for_ns != process->space.read_ns)
        unwinder_prepare(sampler->unwinder, &process->space);
    process->prepared_for_ns = process->space.read_ns;
}

static void sort_tasks(struct sampler *sampler, struct process *process)
{
    if (!process->has_changed)
        return;
    process->has_changed = false;
    size_t kept = 0;
    process->warm.len = 0;
    vec_each(task, &process->tasks) {
        if ((*task)->is_gone) {
            task_destroy(sampler, *task);
            continue;
        }
        process->tasks.data[kept++] = *task;
        if (!(*task)->is_cold)
            vec_push(&process->warm, *task);
    }
    process->tasks.len = kept;
}

// The task folder has a link for each thread. If one thread has replaced another, the look at the
// old one has shown that.
static void add_new_tasks(struct sampler *sampler, struct process *process)
{
    struct stat folder;
    if (fstat(process->task_dir, &folder) == 0 && folder.st_nlink == process->tasks.len + 2)
        return;
    proc_list_ids(process->task_dir, &sampler->ids);
    vec_each(tid, &sampler->ids) {
        const struct task *known = (struct task *)int_map_get(&sampler->task_by_tid, *tid);
        if (known && known->process == process)
            continue;
        struct task *task = task_create(sampler, process, *tid);
        vec_push(&process->tasks, task);
        vec_push(&process->warm, task);
        look_at(sampler, task);
    }
}

// During an exec from another thread, the leader is dead for a moment and then lives again.
static bool has_exited(struct sampler *sampler, struct process *process)
{
    if (process->tasks.len != 1)
        return !process->tasks.len;
    struct task *leader = process->tasks.data[0];
    return leader->state == STATE_UNKNOWN && task_read_stat(sampler, leader) &&
           proc_stat_is_dead(&leader->stat) && leader->stat.thread_count <= 1;
}

// Another thread can rename one that sleeps. One name a tick is checked, in turn.
static void check_name(struct sampler *sampler, struct task *task)
{
    if (task->anchor != ANCHOR_BLOCKED || !task_read_stat(sampler, task) || task->stat.state == 'R')
        return;
    // Freezing, too, changes a thread's state without waking it.
    if (task_stat_state(task) != task->blocked_state ||
        (!task->has_stack && task_wants(sampler, task, task->state))) {
        task->anchor = ANCHOR_NONE;
        look_at(sampler, task);
    }
}

static void look_at_cold(struct sampler *sampler, struct process *process)
{
    vec_each(task, &process->tasks)
        if ((*task)->is_cold && (*task)->looked_ns != sampler->now_ns)
            look_at(sampler, *task);
}

void process_tick(struct sampler *sampler, struct process *process)
{
    vec_each(task, &process->warm)
        look_at(sampler, *task);
    quiet_expect(sampler, process);
    sort_tasks(sampler, process);
    if (process->warm.len < process->tasks.len && !quiet_nobody_woke(sampler, process))
        look_at_cold(sampler, process);
    if (process->tasks.len)
        check_name(sampler, process->tasks.data[process->next_to_rename++ % process->tasks.len]);
    sort_tasks(sampler, process);
    add_new_tasks(sampler, process);
    if (sampler->config.stop_all)
        stop_all(sampler, process);
    sort_tasks(sampler, process);
    process->is_gone = has_exited(sampler, process);
}
