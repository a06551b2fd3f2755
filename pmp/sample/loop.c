#include "pmp/sample/loop.h"

#include "collapse/base/clock.h"

#include <sys/eventfd.h>

// A released thread often wakes on pmp's own CPU, so unwinding waits until it has had its turn.
static const int64_t unwind_delay_ns = 500 * NS_PER_US;
// At a low rate, the targets' exit is looked for between ticks.
static const int64_t longest_sleep_ns = 200 * NS_PER_MS;
static const int64_t last_stops_ns = 200 * NS_PER_MS;
// Whatever the rate, a thread runs this many times as long as it is held.
enum { REST_PER_HOLD = 4 };

static int64_t earliest(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t latest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t elapsed_ns(const struct loop *loop)
{
    return clock_now_ns() - loop->start_ns;
}

static void tick_processes(struct sampler *sampler, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < sampler->processes.len; i++) {
        struct process *process = sampler->processes.data[i];
        process_tick(sampler, process);
        if (process->is_gone)
            process_destroy(sampler, process);
        else
            sampler->processes.data[kept++] = process;
    }
    sampler->processes.len = kept;
}

static void close_unneeded_files(struct sampler *sampler)
{
    if (!object_store_wants_sweep(sampler->store))
        return;
    vec_each(process, &sampler->processes)
        vec_each(mapping, &(*process)->space.mappings)
            if (mapping->object)
                mapping->object->is_mapped = true;
    object_store_sweep(sampler->store);
}

static void take_tick(struct loop *loop)
{
    struct sampler *sampler = &loop->sampler;
    sampler->now_ns = clock_now_ns();
    int64_t began_ns = sampler->now_ns - loop->start_ns;
    ledger_begin_tick(sampler->ledger, loop->ticker.index, began_ns - loop->ticker.due_ns);
    sampler->longest_hold_ns = 0;
    tick_processes(sampler, 0);
    if (sampler->config.children) {
        size_t known = sampler->processes.len;
        family_tick(sampler);
        tick_processes(sampler, known);
    }
    close_unneeded_files(sampler);
    sampler->ticks++;
    ledger_end_tick(sampler->ledger);

    int64_t ended_ns = elapsed_ns(loop);
    int64_t held_ns = sampler->config.stop_all ? sampler->longest_hold_ns
                                               : earliest(sampler->longest_hold_ns, NS_PER_MS);
    int64_t outranked_ns = sampler->punctuality.outranks ? ended_ns - began_ns : 0;
    loop->rest_until_ns = ended_ns + latest(REST_PER_HOLD * held_ns, outranked_ns);
    punctual_review(&sampler->punctuality);
}

static bool any_target_lives(const struct sampler *sampler)
{
    struct proc_stat stat;
    vec_each(process, &sampler->processes)
        if (proc_read_stat((*process)->pid, &stat) &&
            !(proc_stat_is_dead(&stat) && stat.thread_count <= 1))
            return true;
    return false;
}

// A young process's stacks cannot wait: by then its maps may be gone. And a thread that waits for a
// CPU anyway is not worth another wake-up.
static int64_t unwind_time_ns(const struct sampler *sampler)
{
    if (sampler->last_stop_was_late)
        return sampler->released_ns;
    vec_each(process, &sampler->processes)
        if ((*process)->found_ns && process_is_young(*process, sampler->released_ns))
            return sampler->released_ns;
    return sampler->released_ns + unwind_delay_ns;
}

// Returns early if there is anything to look at.
static void wait_until(struct loop *loop, int64_t until_ns)
{
    struct sampler *sampler = &loop->sampler;
    hold_serve_stopped(sampler);
    if (!sampler->attached.len)
        unwinder_catch_up(sampler->unwinder);
    int64_t now_ns = elapsed_ns(loop);
    if (sampler->captures.len) {
        int64_t unwind_ns = unwind_time_ns(sampler) - loop->start_ns;
        if (now_ns >= unwind_ns) {
            capture_unwind_all(sampler);
            return;
        }
        until_ns = earliest(until_ns, unwind_ns);
    }
    if (until_ns - now_ns > longest_sleep_ns && !any_target_lives(sampler))
        loop->targets_are_gone = true;
    else
        hold_sleep(earliest(until_ns - now_ns, longest_sleep_ns));
}

// Returns false when the recording is over.
static bool advance(struct loop *loop)
{
    const struct recorder_config *config = &loop->sampler.config;
    int64_t now_ns = elapsed_ns(loop), due_ns = loop->ticker.due_ns;
    int64_t deadline_ns = config->duration_ns < 0 ? INT64_MAX : config->duration_ns;
    int64_t boundary_ns =
        config->period_ns ? earliest(loop->period_end_ns, deadline_ns) : deadline_ns;

    if (due_ns >= boundary_ns) {
        if (now_ns < boundary_ns) {
            wait_until(loop, boundary_ns);
        } else if (boundary_ns == deadline_ns) {
            return false;
        } else {
            ledger_cut(loop->sampler.ledger, CUT_PERIOD, boundary_ns);
            loop->period_end_ns += config->period_ns;
            eventfd_write(loop->event_fd, 1);
        }
    } else if (now_ns - due_ns > loop->ticker.interval_ns &&
               (loop->sampler.ticks || !config->max_ticks)) {
        ticker_advance(&loop->ticker);
        ledger_miss_until(loop->sampler.ledger, loop->ticker.index);
    } else if (now_ns < latest(due_ns, loop->rest_until_ns)) {
        wait_until(loop, earliest(latest(due_ns, loop->rest_until_ns),
                                  latest(deadline_ns, due_ns + loop->ticker.interval_ns + 1)));
    } else {
        if (loop->sampler.attached.len)
            hold_serve_stopped(&loop->sampler);
        take_tick(loop);
        ticker_advance(&loop->ticker);
        if (!loop->sampler.processes.len)
            loop->targets_are_gone = true;
    }
    return !loop->targets_are_gone &&
           (!config->max_ticks || loop->sampler.ticks < config->max_ticks);
}

// A thread in an uninterruptible wait is not waited for: its stack has been read where it is.
static bool awaits_a_stop(const struct sampler *sampler)
{
    vec_each(tid, &sampler->attached) {
        const struct task *task = (struct task *)int_map_get(&sampler->task_by_tid, *tid);
        if (task && task->state != STATE_DISK)
            return true;
    }
    return false;
}

// Threads that are still attached are let go when this thread exits, but with any EINTR in place.
static void let_go(struct sampler *sampler)
{
    int64_t deadline_ns = clock_now_ns() + last_stops_ns;
    hold_serve_stopped(sampler);
    while (awaits_a_stop(sampler) && clock_now_ns() < deadline_ns) {
        hold_sleep(NS_PER_MS);
        hold_serve_stopped(sampler);
    }
    capture_unwind_all(sampler);
    vec_each(process, &sampler->processes)
        vec_each(task, &(*process)->tasks) {
            audit_report(sampler, *task);
            if ((*task)->is_attached)
                hold_cancel(sampler, *task, false);
        }
}

void loop_run(struct loop *loop)
{
    bool goes_on = true;
    punctual_init(&loop->sampler.punctuality);
    tracer_start();
    while (goes_on && !loop->must_stop)
        goes_on = advance(loop);
    loop->over_at_ns = elapsed_ns(loop);
    let_go(&loop->sampler);
    tracer_end();
    punctual_deinit(&loop->sampler.punctuality);
    loop->is_over = !goes_on;
    eventfd_write(loop->event_fd, 1);
}
