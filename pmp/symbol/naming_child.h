// The inside of a naming process.
#pragma once

#include "pmp/symbol/module_namer.h"

#define NAMING_CHILD_NAME "pmp-naming"

// The descriptors below it are the standard three, the socket, the module's file and its root.
enum { NAMING_CHILD_FIRST_OWN_FD = 6 };

// To be called just after fork. Confines the process, and serves requests until the socket closes.
__attribute__((noreturn)) void naming_child_run(int socket_fd, struct module_source source);
