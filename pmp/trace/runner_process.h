// The far end of runner.h, and the messages between the two.
#pragma once

#include "pmp/trace/runner.h"

#include <limits.h>

struct runner_message {
    enum { ABOUT_FILE, ABOUT_HEALTH } subject;
    // In a reply.
    bool is_dropped;
    struct health_failure outcome;
    char path[PATH_MAX]; // a reply ends with it, so that the socket has room for all
    char event[4096];
};

// Serves requests until pmp has no more, and the commands are done.
_Noreturn void runner_process_serve(struct runner_config config, int socket_fd);
