// Finds out how processes that are not pmp's children have ended.
#pragma once

#include "pmp/proc/procfs.h"

struct death {
    pid_t pid;
    char name[PROC_NAME_SIZE];
    bool is_known; // before Linux 6.15, only if pmp has looked before the parent has
    int status;    // as waitpid gives it
};

struct deaths {
    VEC(struct mortal {
        struct death death;
        uint64_t start_ticks;
        int pid_fd; // or -1
    }) living;
    int wake_fd; // readable when one has died
};

void deaths_init(struct deaths *deaths, const pid_list *pids);
void deaths_deinit(struct deaths *deaths);
// Gives each death once.
bool deaths_take(struct deaths *deaths, struct death *death);
