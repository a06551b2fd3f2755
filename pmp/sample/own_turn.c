#include "pmp/sample/own_turn.h"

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
    turn->wait_ns_at_tick = read_wait_ns(turn);
}

int64_t own_turn_began_ns(struct own_turn *turn, int64_t run_ns_at_sleep)
{
    if (turn->began_ns && turn->run_ns_at_sleep == run_ns_at_sleep)
        return turn->began_ns;
    char text[PROC_SCHED_SIZE];
    struct proc_sched now;
    if (!proc_reread(turn->sched_fd, text, sizeof(text)) || !proc_parse_sched(text, &now))
        return 0;
    turn->run_ns_at_sleep = run_ns_at_sleep;
    turn->began_ns = now.ran_until_ns - (now.run_ns - run_ns_at_sleep);
    return turn->began_ns;
}

int64_t own_turn_queued_ns(const struct own_turn *turn)
{
    return (int64_t)(read_wait_ns(turn) - turn->wait_ns_at_tick);
}
