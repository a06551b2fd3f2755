// What the notes of a core say of its process.
#pragma once

#include "pmp/arch/registers.h"
#include "pmp/object/elf_file.h"
#include "pmp/target/target.h"

struct core_thread {
    pid_t tid; // the kernel gives the process's own ids, and gcore those that it saw
    kernel_registers set;
    uint64_t thread_pointer; // if that is not in the set
    struct cpu_state cpu;    // from those, once the process's code can be read
};

// A mapping of a file.
struct core_file_range {
    uint64_t start, end, file_offset;
    const char *path; // as recorded, so it may end in " (deleted)"
};

// The signal that the first thread got, if that is one which ends a process with a core.
struct core_signal {
    int number; // 0 for none
    bool has_details;
    int code;      // as si_code
    uint64_t addr; // of a fault
    pid_t sender;
};

// Its pointers last as long as the ELF file. All zeros is empty.
struct core_notes {
    pid_t pid;
    char name[17], command[81];
    VEC(struct core_thread) threads;
    struct core_signal signal;
    struct bytes auxiliary_vector;
    VEC(struct core_file_range) file_ranges;
    size_t page_size; // 0 if it is not given
    bool is_by_kernel;
};

// It fails unless the notes are whole and have a thread.
MUST_USE struct error *core_notes_read(const struct elf_file *file, struct core_notes *notes);
void core_notes_deinit(struct core_notes *notes);
