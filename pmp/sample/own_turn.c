#include "pmp/sample/own_turn.h"

#include "collapse/base/clock.h"

#include <unistd.h>

void own_turn_init(struct own_turn *turn)
{
    *turn = (struct own_turn){
        .sched_fd = proc_open("/proc/self/task/%d/sched", gettid()),
        .schedstat_fd = proc_open("/proc/self/task/%d/schedstat", gettid()),
    };
}

void own_turn_deinit(struct own_turn *turn)
{
    close_fd(&turn->sched_fd);
    close_fd(&turn->schedstat_fd);
}

static uint64_t read_wait_ns(const struct own_turn *turn)
{
    char text[PROC_SCHEDSTAT_SIZE];
    struct proc_schedstat now;
    return proc_reread(turn->schedstat_fd, text, sizeof(text)) && proc_parse_schedstat(text, &now)
               ? now.wait_ns
               : 0;
}

void own_turn_note_tick(struct own_turn *turn)
{
    turn->first_began_ns = 0;
    turn->wait_ns_at_tick = read_wait_ns(turn);
}

static bool find_beginning(struct own_turn *turn, int64_t run_ns_at_sleep)
{
    if (turn->first_began_ns && turn->run_ns_at_sleep == run_ns_at_sleep)
        return true;
    char text[PROC_SCHED_SIZE];
    struct proc_sched now;
    if (!proc_reread(turn->sched_fd, text, sizeof(text)) || !proc_parse_sched(text, &now))
        return false;
    turn->run_ns_at_sleep = run_ns_at_sleep;
    turn->began_ns = now.ran_until_ns - (now.run_ns - run_ns_at_sleep);
    turn->first_began_ns = turn->first_began_ns ?: turn->began_ns;
    return true;
}

// pmp may have slept within this tick, while it waited for a stop.
enum running_part own_turn_part_of(struct own_turn *turn, int64_t run_ns_at_sleep,
                                   const struct proc_sched *other)
{
    // The scheduler may read its clock once for each of the two; and pmp's estimate is early.
    const int64_t before_ns = 2 * NS_PER_US, after_ns = 50 * NS_PER_US;
    if (!find_beginning(turn, run_ns_at_sleep))
        return PART_UNKNOWN;
    int64_t since_first_ns = other->ran_until_ns - turn->first_began_ns;
    bool was_pushed_off = other->ran_until_ns >= turn->began_ns - before_ns ||
                          (since_first_ns >= -before_ns && since_first_ns <= after_ns);
    return was_pushed_off ? PART_CPU : PART_QUEUED;
}

int64_t own_turn_queued_ns(const struct own_turn *turn)
{
    return (int64_t)(read_wait_ns(turn) - turn->wait_ns_at_tick);
}
