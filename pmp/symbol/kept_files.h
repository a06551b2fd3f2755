// The files that a naming process has opened for itself, and keeps open for as long as it is kept.
#pragma once

#include "pmp/symbol/module_namer.h"

// Whether process `pid`, which names `source`, holds a file that has been deleted, or one on a
// mount that would be free otherwise: not that of the module, of a root or of a debug folder.
bool kept_files_do_harm(pid_t pid, struct module_source source);
