// Finds the source lines of a set of addresses, in one pass over their unit's line table.
#pragma once

#include "pmp/symbol/addresses.h"
#include "pmp/symbol/dwarf_unit.h"

struct line {
    uint64_t file;
    uint32_t number;      // 0 if unknown
    bool may_be_file_one; // `file` is 0, but the library would say so for 1 too
};

struct lines {
    struct dwarf_unit *unit;
    struct line *found; // one for each address
    char **paths;
    Dwarf_Signed path_count;
    unsigned version;
    bool is_from_gnu;
};

// `producer` is the compiler's DW_AT_producer, or NULL.
void lines_init(struct lines *lines, struct dwarf_unit *unit, const char *producer,
                struct addresses elf_vaddrs);
void lines_deinit(struct lines *lines);

// The path of a file, by its number in a row or a DIE; or NULL.
const char *lines_path(const struct lines *lines, uint64_t file);
