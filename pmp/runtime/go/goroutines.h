// Lists goroutines, from the runtime's slice of all that it has ever made.
#pragma once

#include "pmp/runtime/task_reader.h"

extern const struct task_reader go_task_reader;
