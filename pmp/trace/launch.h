// Starts a command as if pmp were not there.
#pragma once

#include "pmp/proc/procfs.h"

#include <signal.h>
#include <sys/resource.h>

// What pmp inherited and then changes for itself.
struct inheritance {
    sigset_t blocked, ignored;
    struct rlimit open_files;
};

void inheritance_save(struct inheritance *inheritance);

// The children that pmp has inherited, such as a shell's ">(tee log)". Call it before launch.
void launch_list_children(pid_list *children);

// Returns once the command has been executed, so that pmp is never attached across that exec: it
// would cost a setuid program its privilege. pmp adopts the command's orphans, since Yama lets only
// an ancestor read a process. On failure, `code` in the error is exec's errno.
MUST_USE struct error *launch(char *const *argv, const struct inheritance *inheritance,
                              bool stdout_to_stderr, pid_t *pid);
