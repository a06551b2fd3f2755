// The classic way, for --stop-all: stop together all the threads of a process that were asked, walk
// each through libunwind-ptrace, and only then release them.
#pragma once

#include "pmp/sample/running.h"

struct running_reader *stop_all_reader_create(struct running_client client);
