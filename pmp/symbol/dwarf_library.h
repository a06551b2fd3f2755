// libdwarf 20210528 and its successors behind one face. Their differences and bugs stay in here.
#pragma once

#include "pmp/symbol/dwarf_file.h"

#include <dwarf.h>
#include <libdwarf.h>

struct dwarf_handle {
    Dwarf_Debug debug;
    bool is_split;
    struct bytes sections[SECTION_COUNT];
    Dwarf_Error error; // for every call, and then for dwarf_handle_ok
    bool has_failed;
    void *access;
};

// Starts libdwarf on the handle's sections. The handle must not move afterwards.
bool dwarf_handle_init(struct dwarf_handle *handle);
void dwarf_handle_deinit(struct dwarf_handle *handle);

// Whether a libdwarf call gave a result. An error, unlike "no such entry", sets `has_failed`.
bool dwarf_handle_ok(struct dwarf_handle *handle, int result);

// For CLEANUP.
void release_die(Dwarf_Die *die);

struct attribute {
    Dwarf_Half form; // 0 if the DIE has no such attribute
    // A constant, an address, or an index or offset as the form has it. A reference within the
    // unit counts from the unit's start.
    uint64_t value;
};

struct attribute die_attribute(struct dwarf_handle *handle, Dwarf_Die die, Dwarf_Half name);
// NULL if there is none, or it lies in a file that is missing.
const char *die_string(struct dwarf_handle *handle, Dwarf_Die die, Dwarf_Half name);
bool form_is_address_index(Dwarf_Half form);

bool line_ends_sequence(struct dwarf_handle *handle, Dwarf_Line row);
// Whether rows that name no file yet come out with file 0, where DWARF says 1.
bool lines_start_in_file_zero(unsigned table_version);
