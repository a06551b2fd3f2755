// Compilation units, and references between them.
//
// libdwarf can reach a unit only by parsing every one before it, and keeps them all. So each unit
// is shown to it as a file of its own, and costs nothing until it is wanted.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/symbol/dwarf_library.h"
#include "pmp/symbol/dwarf_ranges.h"

// The open units of one file. Start with all zeros but `file` and `shared`.
struct unit_set {
    struct dwarf_file *file;
    struct unit_set *shared; // what dwz moved to another file, or NULL
    struct int_map by_start;
};

struct dwarf_unit {
    struct dwarf_handle handle;
    struct unit_set *set; // NULL for a split unit
    Dwarf_Die root;
    struct range_context ranges;
    struct int_map names, children; // by DIE offset, as dwarf_names.c finds them; owned
};

// A DIE, by its offset from the start of its unit. Without a unit it is none.
struct die_ref {
    struct dwarf_unit *unit;
    uint64_t offset;
};

// The unit that holds an offset into .debug_info, until unit_set_clear. NULL if it is damaged.
struct dwarf_unit *unit_set_get(struct unit_set *set, uint64_t offset);
// Closes every unit, and returns whether libdwarf failed in any.
bool unit_set_clear(struct unit_set *set);

// A unit from its own part of each section. NULL if it is damaged.
struct dwarf_unit *dwarf_unit_create(const struct bytes sections[SECTION_COUNT], bool is_split);
void dwarf_unit_destroy(struct dwarf_unit *unit);
DEFINE_CLEANUP(struct dwarf_unit, dwarf_unit_destroy)

// These give NULL where there is no such DIE. The caller releases the others.
Dwarf_Die die_open(struct die_ref ref);
Dwarf_Die die_first_child(struct dwarf_unit *unit, Dwarf_Die die);
// Releases `*die` and puts its next sibling there.
void die_advance(struct dwarf_unit *unit, Dwarf_Die *die);

struct die_ref die_ref_of(struct dwarf_unit *unit, Dwarf_Die die);
Dwarf_Half die_tag(struct dwarf_unit *unit, Dwarf_Die die);
// The DIE that this one is an instance or the definition of.
struct die_ref die_origin(struct dwarf_unit *unit, Dwarf_Die die);
// Replaces the content of `ranges` with the code that the DIE covers.
void die_ranges(struct dwarf_unit *unit, Dwarf_Die die, range_list *ranges);
