// The frames of the Erlang process that a scheduler is running.
//
// Every term on a process's stack is tagged, so each word there that points into code is a return
// address. While the process runs compiled code, a copy of that stack is enough.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader erlang_frame_reader;
