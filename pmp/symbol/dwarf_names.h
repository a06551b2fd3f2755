// Names functions from their DIEs.
#pragma once

#include "pmp/symbol/dwarf_unit.h"

// The function's name as its out-of-line copy's symbol would give it: demangled, with its classes
// and namespaces. NULL if it has none. It lasts as long as the unit.
const char *die_function_name(struct die_ref function);

// Whether two DIEs describe one function of the source.
bool dies_share_origin(struct die_ref a, struct die_ref b);

// DW_AT_decl_line or DW_AT_decl_file, from the function or what it is an instance of; or 0.
// A file's number is given only if it is one of the function's own unit.
uint64_t die_declared_at(struct die_ref function, Dwarf_Half name);
