#include "pmp/sample/task_tick.h"

#include "collapse/base/clock.h"

#include <stddef.h>
#include <sys/param.h>

static struct task_round round_of(struct thread_group *group, const struct target *target)
{
    struct sampling *sampling = group->sampling;
    return (struct task_round){
        &group->tasks, sampling->observer, &sampling->task_tools, &group->program,
        target,        group->pid,         group->name,           sampling->ticks};
}

static void note_id(void *context, const struct task_source *source, const struct task *task)
{
    (void)source;
    *(uint64_t *)context = task->id + 1;
}

void task_tick_follow(struct thread_stack *stack, const struct stack *walked)
{
    struct sampled_thread *thread = (void *)stack - offsetof(struct sampled_thread, stack);
    struct task_round round = round_of(thread->group, &stack->live.target);
    const struct knowledge *known = &thread->known;
    thread->task = 0;
    if (!walked->clue.record && !walked->clue.root_sp)
        return;
    struct stack shown = *walked;
    shown.clue.is_late = thread->snapshot.asked_ns < thread->group->sampling->tasks_listed_ns;
    if (thread->group->sampling->records_tasks)
        thread->task = task_accounts_take(
            round, (struct observation){known->state, &shown, .syscall = known->call.call.number});
    else
        program_identify_task(round.program, round.target, round.tools, shown.clue,
                              (struct task_consumer){note_id, &thread->task});
}

static bool awaits_answer(const struct sampled_process *process)
{
    vec_each(member, &process->threads) {
        const struct sampled_thread *thread = &(*member)->thread;
        if ((thread->snapshot.is_open || thread->request.is_open) &&
            thread->known.state == STATE_RUNNING)
            return true;
    }
    return false;
}

// A thread that pmp has pushed off its CPU gets it back meanwhile.
static void await_answers(struct sampled_process *process)
{
    struct sampling *sampling = process->group.sampling;
    int64_t until_ns = clock_now_ns() + MIN(3 * NS_PER_MS, sampling->interval_ns / 4);
    for (int64_t now_ns;; sampling->reader->sleep(sampling->reader, until_ns - now_ns)) {
        sampling_collect(sampling);
        now_ns = clock_now_ns();
        if (now_ns >= until_ns || !awaits_answer(process))
            break;
    }
    stack_walker_finish_copies(sampling->walker);
}

// A thread that stops must not wait for the end of the list.
static void release_threads(struct task_tools *tools)
{
    struct sampling *sampling = (void *)tools - offsetof(struct sampling, task_tools);
    if (sampling->is_listing_tasks)
        sampling_release_stopped(sampling);
}

static void note_running_threads(struct sampled_process *process)
{
    struct int_map *running = &process->group.sampling->task_tools.running_threads;
    int_map_deinit(running);
    vec_each(member, &process->threads)
        if ((*member)->thread.known.state == STATE_RUNNING)
            int_map_set(running, thread_stack_inner_tid(&(*member)->thread.stack), true);
}

// Returns the target through which to read, or NULL if there are no tasks to read.
static const struct target *prepare(struct sampled_process *process)
{
    struct sampling *sampling = process->group.sampling;
    sampling->task_tools.attend = release_threads;
    if (languages_have_tasks(&process->group.program.languages))
        await_answers(process);
    note_running_threads(process);
    vec_each(member, &process->threads) {
        struct sampled_thread *thread = &(*member)->thread;
        if (thread->files.is_gone || thread->stat.is_exiting || proc_stat_is_dead(&thread->stat))
            continue;
        stack_walker_refresh_maps(sampling->walker, &thread->stack, clock_now_ns());
        stack_walker_find_languages(sampling->walker, &thread->stack);
        return &thread->stack.live.target;
    }
    return NULL;
}

void task_tick_record(struct sampled_process *process)
{
    struct sampling *sampling = process->group.sampling;
    struct task_round round = round_of(&process->group, prepare(process));
    if (!round.target) {
        task_accounts_deinit(round.accounts, round.observer);
        return;
    }
    vec_each(member, &process->threads) {
        const struct sampled_thread *thread = &(*member)->thread;
        if (thread->task)
            task_accounts_keep(round, thread->task, thread->known.state, thread->part);
    }
    sampling->is_listing_tasks = true;
    task_accounts_sample(round);
    sampling->is_listing_tasks = false;
    sampling->tasks_listed_ns = clock_now_ns();
}

void task_tick_list(struct sampled_process *process, struct task_consumer consumer)
{
    struct sampling *sampling = process->group.sampling;
    const struct target *target = prepare(process);
    sampling->is_listing_tasks = true;
    if (target)
        program_list_tasks(&process->group.program, target, &sampling->task_tools, consumer);
    sampling->is_listing_tasks = false;
    sampling->tasks_listed_ns = clock_now_ns();
}
