#include "pmp/sample/thread_wait.h"

void thread_wait_set_holder(struct thread_wait *wait, pid_t pid, pid_t tid, const char *name)
{
    struct wait_facts *facts = &wait->facts;
    if (facts->holder_pid == pid && facts->holder_tid == tid)
        return;
    free(wait->holder_name);
    facts->holder_name = wait->holder_name = name ? mem_strdup(name) : NULL;
    facts->holder_pid = pid;
    facts->holder_tid = tid;
    wait->is_told = false;
}

void thread_wait_deinit(struct thread_wait *wait)
{
    holder_request_drop(wait->request);
    free(wait->path);
    free(wait->holder_name);
    *wait = (struct thread_wait){0};
}

void process_waits_deinit(struct process_waits *waits)
{
    int_map_deinit(&waits->first_readings);
    int_map_deinit(&waits->last_readings);
    vec_deinit(&waits->readings);
    int_map_deinit(&waits->tid_by_inner);
}
