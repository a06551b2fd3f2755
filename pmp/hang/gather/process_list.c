#include "pmp/hang/gather/process_list.h"

#include <string.h>

void process_list_read(struct process_list *list)
{
    if (list->is_read)
        return;
    list->is_read = true;
    CLEANUP(vec_deinit) pid_list pids = {0};
    proc_list_processes(&pids);
    struct proc_stat stat;
    char status[PROC_STATUS_SIZE];
    vec_each(pid, &pids)
        if (proc_read_stat(*pid, &stat) && !stat.is_kernel_thread &&
            proc_read(status, sizeof(status), "/proc/%d/status", *pid))
            vec_push(&list->rows, (struct listed_process){*pid, stat.parent, stat.has_not_execed,
                                                          proc_stat_has_exited(&stat),
                                                          proc_status_is_nested(status)});
}

void process_list_deinit(struct process_list *list)
{
    vec_deinit(&list->rows);
    list->is_read = false;
}
