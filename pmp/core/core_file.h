// A core file by itself: its notes, and the memory that it holds.
#pragma once

#include "collapse/base/input.h"
#include "collapse/base/notes.h"
#include "pmp/core/core_notes.h"

// One mapping. A writer leaves out what files can give, and what it was told to.
struct core_segment {
    uint64_t start, end;
    uint64_t offset, held; // in the core, and how many of its first bytes are there
    bool is_readable, is_executable;
    bool is_left_out; // by the writer, as against cut off
};

struct core_file {
    int fd;
    struct elf_file *elf;
    struct core_notes notes;
    VEC(struct core_segment) segments; // in order of address, and apart
    uint64_t size, whole_size;         // the second is more if it was cut off
    // As systemd-coredump marks its files; 0 and "" for any other.
    int64_t unix_ns;
    char host[256];
};

// Whether a file that starts so is a core, of any machine.
bool core_file_owns_head(struct bytes head);

// `path` is where `input` was opened.
MUST_USE struct error *core_file_open(struct input *input, const char *path, struct notes *notes,
                                      struct core_file **out);
void core_file_close(struct core_file *core);
DEFINE_CLEANUP(struct core_file, core_file_close)

// NULL if it has none at that address.
const struct core_segment *core_file_segment(const struct core_file *core, uint64_t addr);
// Reads what it holds, up to the end of one segment, and returns how much that was.
size_t core_file_read(const struct core_file *core, uint64_t addr, void *buffer, size_t size);
