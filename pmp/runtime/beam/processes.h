// Lists Erlang processes, from the emulator's table of them.
#pragma once

#include "pmp/runtime/task_reader.h"

extern const struct task_reader erlang_task_reader;
