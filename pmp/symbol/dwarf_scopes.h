// Finds the functions and inlined calls that hold a set of addresses, in one walk of their unit.
#pragma once

#include "pmp/symbol/addresses.h"
#include "pmp/symbol/dwarf_unit.h"

struct scope {
    struct die_ref die;
    size_t caller; // for an inlined call, the scope that it is in; for a function, 0
    uint64_t call_file;
    uint32_t call_line;
};

struct scopes {
    VEC(struct scope) rows; // row 0 is none
    size_t *innermost;      // a row for each address
};

void scopes_init(struct scopes *scopes, struct dwarf_unit *unit, struct addresses elf_vaddrs);
void scopes_deinit(struct scopes *scopes);
