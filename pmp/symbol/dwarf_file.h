// The DWARF sections of one ELF file, inflated no further than they are read.
//
// The file is mapped, so truncating it raises SIGBUS: this is for naming processes only.
#pragma once

#include "pmp/object/elf_file.h"

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_STR_OFFSETS,
    SECTION_LINE,
    SECTION_LINE_STR,
    SECTION_ADDR,
    SECTION_RNGLISTS, // libdwarf is shown none from here on
    SECTION_RANGES,
    SECTION_ARANGES,
    SECTION_CU_INDEX,
    SECTION_COUNT,
};

// Like ".debug_info", or with `is_split` like ".debug_info.dwo".
const char *dwarf_section_name(enum dwarf_section section, bool is_split);

struct dwarf_file;

// NULL if the file has no debug information. `elf` must outlive the result.
struct dwarf_file *dwarf_file_open(const struct elf_file *elf, bool is_split);
void dwarf_file_close(struct dwarf_file *file);
DEFINE_CLEANUP(struct dwarf_file, dwarf_file_close)

// Why a section could not be read, or NULL.
const char *dwarf_file_trouble(const struct dwarf_file *file);

// A whole section, or nothing.
struct bytes dwarf_file_section(struct dwarf_file *file, enum dwarf_section section);
// The place and size of a section, of which only what the next function has given may be read.
struct bytes dwarf_file_promise(struct dwarf_file *file, enum dwarf_section section);
// A section, as far as the end of the length-prefixed table at `offset`; or nothing.
struct bytes dwarf_file_through(struct dwarf_file *file, enum dwarf_section section,
                                uint64_t offset);
// The unit of .debug_info that holds `offset`, and where it starts; or nothing.
struct bytes dwarf_file_unit(struct dwarf_file *file, uint64_t offset, uint64_t *start);

// Says that .debug_info will be wanted as far as `offset`.
void dwarf_file_read_ahead(struct dwarf_file *file, uint64_t offset);

// If so, every process that reads it must inflate it from its start.
bool dwarf_is_compressed(const struct elf_file *elf);

// Takes a length-prefixed table, and returns what follows its length.
struct cursor dwarf_take_table(struct cursor *in, size_t *offset_size);
