// Lists asyncio's tasks, each with the chain of coroutines that it is suspended in.
#pragma once

#include "pmp/runtime/task_reader.h"

extern const struct task_reader python_task_reader;
