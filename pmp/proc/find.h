// Turns what the user typed after -p into process ids.
#pragma once

#include "collapse/base/notes.h"
#include "pmp/proc/procfs.h"

// Appends the processes that `text` names: ids or names, separated by commas. A thread's id means
// its process. A name that several processes have means them all if one is the ancestor of the
// rest, and is an error otherwise.
MUST_USE struct error *find_processes(const char *text, struct notes *notes, pid_list *pids);
// How many live children they have that are not among them, apart from pmp.
size_t find_count_other_children(const pid_list *parents);
