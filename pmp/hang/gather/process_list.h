// Every process that pmp can see, but for the kernel's own.
#pragma once

#include "pmp/proc/procfs.h"

struct listed_process {
    pid_t pid, parent;
    bool has_not_execed, has_exited;
    bool is_nested; // in a pid namespace below pmp's
};

// All zeros is a list that has not been read.
struct process_list {
    VEC(struct listed_process) rows;
    bool is_read;
};

// Reads /proc, unless the list has been read already.
void process_list_read(struct process_list *list);
void process_list_deinit(struct process_list *list);
