// The cgroup freezer, as `docker pause` and `systemctl freeze` use it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool freezer_holds(pid_t pid);
