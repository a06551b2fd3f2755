// The inside of a naming process.
#pragma once

#include "pmp/symbol/module_namer.h"

// To be called just after fork. Confines the process, and serves requests until the socket closes.
__attribute__((noreturn)) void naming_child_run(int socket_fd, struct module_source source);
