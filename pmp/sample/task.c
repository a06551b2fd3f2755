#include "pmp/sample/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

const struct stack missed_stack = {.end = STACK_MISSED};

struct task *task_create(struct sampler *sampler, struct process *process, pid_t tid)
{
    struct task *task = mem_zeroed(1, sizeof(*task));
    *task = (struct task){
        .process = process,
        .tid = tid,
        .live = live_target(process->pid, tid),
        .account = ledger_open(sampler->ledger),
        .fds = {-1, -1, -1},
        .first_tick = sampler->ticks,
        .first_looked_ns = sampler->now_ns,
        .ran_ns = sampler->ticks ? sampler->now_ns : 0,
    };
    task->is_kept =
        ledger_name(sampler->ledger, task->account, process->pid, tid, process->name, "");
    int_map_set(&sampler->task_by_tid, tid, (uintptr_t)task);
    return task;
}

void task_close_file(struct sampler *sampler, struct task *task, enum task_file file)
{
    sampler->spare_fds += task->fds[file] >= 0;
    close_fd(&task->fds[file]);
}

void task_destroy(struct sampler *sampler, struct task *task)
{
    if (task->capture)
        capture_unwind_all(sampler);
    if (task->is_attached)
        hold_cancel(sampler, task, true);
    for (int file = 0; file < TASK_FILE_COUNT; file++)
        task_close_file(sampler, task, file);
    if (sampler->steered_by == task) {
        sampler->steered_by = NULL;
        sampler->punctuality.wanted = (struct placement){0};
    }
    ledger_close(sampler->ledger, task->account);
    if (int_map_get(&sampler->task_by_tid, task->tid) == (uintptr_t)task)
        int_map_remove(&sampler->task_by_tid, task->tid);
    free(task);
}

// An open file stays with its thread, and the task folder with its process, so neither can be
// fooled by an id that is given out again.
static bool read_file(struct sampler *sampler, struct task *task, enum task_file file, char *text,
                      size_t size)
{
    static const char *const names[TASK_FILE_COUNT] = {"schedstat", "stat", "syscall"};
    CLEANUP(close_fd) int passing = -1;
    if (task->fds[file] < 0) {
        char path[32];
        snprintf(path, sizeof(path), "%d/%s", task->tid, names[file]);
        bool keeps = sampler->spare_fds > 0 && (file == FILE_SCHEDSTAT || task->ran_ns);
        *(keeps ? &task->fds[file] : &passing) =
            openat(task->process->task_dir, path, O_RDONLY | O_CLOEXEC);
        sampler->spare_fds -= task->fds[file] >= 0;
    }
    if (proc_reread(passing >= 0 ? passing : task->fds[file], text, size))
        return true;
    if (errno == EMFILE || errno == ENFILE)
        notes_add(sampler->notes, "too many open files, so some threads count as lost; raise the "
                                  "hard limit (ulimit -Hn)");
    task->is_gone |= proc_errno_is_gone();
    task->process->has_changed |= task->is_gone;
    return false;
}

bool task_read_schedstat(struct sampler *sampler, struct task *task, struct proc_schedstat *out)
{
    char text[80];
    return read_file(sampler, task, FILE_SCHEDSTAT, text, sizeof(text)) &&
           proc_parse_schedstat(text, out);
}

bool task_read_syscall(struct sampler *sampler, struct task *task, struct proc_syscall *out)
{
    char text[256];
    errno = 0;
    return read_file(sampler, task, FILE_SYSCALL, text, sizeof(text)) &&
           proc_parse_syscall(text, out);
}

static void book_name(struct sampler *sampler, struct task *task)
{
    const struct process *process = task->process;
    task->is_kept = ledger_name(sampler->ledger, task->account, process->pid, task->tid,
                                process->name, task->stat.name);
}

bool task_read_stat(struct sampler *sampler, struct task *task)
{
    char text[PROC_STAT_SIZE];
    struct proc_stat stat;
    if (!read_file(sampler, task, FILE_STAT, text, sizeof(text)) || !proc_parse_stat(text, &stat))
        return false;
    bool is_renamed = strcmp(task->stat.name, stat.name) != 0;
    task->stat = stat;
    struct process *process = task->process;
    if (is_renamed)
        book_name(sampler, task);
    if (task->tid == process->pid && strcmp(process->name, stat.name) != 0) {
        memcpy(process->name, stat.name, PROC_NAME_SIZE);
        vec_each(each, &process->tasks)
            book_name(sampler, *each);
    }
    return true;
}

enum thread_state task_stat_state(const struct task *task)
{
    switch (task->stat.state) {
    case 'R':
        return STATE_RUNNING;
    case 'D':
        return STATE_DISK;
    case 'T':
    case 't':
        return STATE_STOPPED;
    default:
        return STATE_SLEEPING;
    }
}

bool task_wants(const struct sampler *sampler, const struct task *task, enum thread_state state)
{
    return task->is_kept && selection_keeps_state(sampler->config.ledger.selection, state);
}

void task_observe(struct sampler *sampler, struct task *task, struct observation seen)
{
    task->state = seen.state;
    task->has_stack = seen.stack || seen.claim;
    ledger_observe(sampler->ledger, task->account, seen);
}

void task_observe_plain(struct sampler *sampler, struct task *task, enum thread_state state,
                        const struct stack *stack, uint64_t claim)
{
    bool waits = state == STATE_SLEEPING || state == STATE_DISK;
    task_observe(
        sampler, task,
        (struct observation){state, stack, waits ? task->blocked.call.number : -1, NULL, claim});
}

void task_restate(struct sampler *sampler, struct task *task, enum thread_state state)
{
    if (task->state != state)
        ledger_restate(sampler->ledger, task->account, state);
    task->state = state;
}
