// An open 64-bit ELF file, which may be damaged or hostile. For one thread at a time.
//
// The file is read, never mapped, so that truncating it cannot raise SIGBUS.
#pragma once

#include "collapse/base/cursor.h"
#include "collapse/base/error.h"
#include "collapse/base/vec.h"

#include <gelf.h>

struct elf_file {
    Elf *elf;
    int fd;
    uint64_t size;
    VEC(GElf_Phdr) segments;
    uint64_t base_vaddr; // where file offset 0 is loaded; a profile's addresses count from here
    char build_id[129];  // lower-case hex, or ""
};

// Reads through `fd`, which must stay open until elf_file_close; the caller closes it.
MUST_USE struct error *elf_file_open(int fd, struct elf_file **out);
// The same for a core, which has a segment for each mapping.
MUST_USE struct error *elf_file_open_core(int fd, struct elf_file **out);
void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file, elf_file_close)
// Ends all reading, so that the caller may close the descriptor. What has been read stays valid.
void elf_file_detach(struct elf_file *file);

// The section of that name, if it has content that lies within the file; otherwise NULL.
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
// Its content, inflated if need be, until elf_file_close. Empty if it is missing or damaged.
struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name);

// The first segment of a type, or NULL.
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
// Whether a mapping of `file_offset` at `start` can be of this segment; and if so, what is added to
// an ELF virtual address at run time. lld does not align segments in the file, so it may be of
// several.
bool elf_segment_bias(const GElf_Phdr *segment, uint64_t start, uint64_t file_offset,
                      size_t page_size, uint64_t *bias);
// How many bytes of the file are loaded from `elf_vaddr` to the end of its segment.
uint64_t elf_file_loaded_size(const struct elf_file *file, uint64_t elf_vaddr);
// Reads up to `size` of those bytes, and returns how many.
size_t elf_file_read(const struct elf_file *file, uint64_t elf_vaddr, void *buffer, size_t size);
