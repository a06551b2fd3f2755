// Notices new processes cheaply: the kernel gives out ids in order and shows the last one.
#pragma once

#include "pmp/proc/procfs.h"

struct newcomers {
    int loadavg_fd; // -1 if the file is missing or emulated
    pid_t last_id;  // 0 before the first call
    int64_t next_listing_ns;
    pid_list second_chances;
};

void newcomers_init(struct newcomers *newcomers);
void newcomers_deinit(struct newcomers *newcomers);

// Replaces `ids` with ids that may be new since the last call, oldest first; at first, all there
// are. Some will be threads, gone already, or known.
void newcomers_poll(struct newcomers *newcomers, pid_list *ids);
