// Finds what the reader needs in a Go program's file.
#pragma once

#include "pmp/runtime/go/reader.h"

// False if it is none that pmp can read.
bool go_program_read(const struct runtime_module *module, struct peek *memory,
                     struct go_program *program);
