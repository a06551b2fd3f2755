// Names functions from their DIEs.
#pragma once

#include "pmp/symbol/dwarf_unit.h"

// The function's name as its out-of-line copy's symbol would give it: demangled, with its classes
// and namespaces. NULL if it has none. It lasts as long as the unit.
const char *die_function_name(struct die_ref function);

// The number of the file that declares the function, if its unit says; otherwise 0.
uint64_t die_function_file(struct die_ref function);
