// One process's memory, maps and files, wherever they come from: a live process (live.h), a core
// (pmp/core) or a fake (fake.h). Code that reads a process only through these functions works on
// any form.
//
// A target can change or vanish between any two reads, so a failed read is no error.
#pragma once

#include "pmp/arch/code.h"
#include "pmp/target/maps.h"

#include <sys/uio.h>
#include <time.h>

// What the kernel told the program that the process runs now, when it started it.
struct program_start {
    uint64_t random_addr;  // of 16 random bytes; 0 during an exec, or without permission
    uint64_t headers_addr; // of the program's own ELF segment headers
    uint64_t initial_sp;   // 0 if unknown
    uint64_t vdso_addr;
    bool is_32_bit;
};

// Who the process is, as the files that it writes would show.
struct target_identity {
    pid_t inner_pid; // in its own pid namespace
    uid_t owner;
    time_t started; // 0 if unknown
    bool is_gone;   // then nothing else is known, and it has had all the time that it will get
};

// An executable mapping whose file is wanted.
struct mapped_file {
    const struct map_row *row;
    int root_fd;            // from target_open_root, or -1
    struct bytes in_memory; // the file's first bytes as they are mapped; may be empty
};

struct target;

// Each is described at the function of the same name below.
struct target_form {
    size_t (*gather)(const struct target *, const struct iovec *ranges, size_t count, void *buffer);
    bool (*read_maps)(const struct target *, struct maps *maps);
    struct program_start (*read_start)(const struct target *);
    struct target_identity (*identify)(const struct target *);
    int (*open_root)(const struct target *);
    int (*open_mapped)(const struct target *, struct mapped_file file);
};

// Each form has this as its first member.
struct target {
    const struct target_form *form;
    size_t page_size;
};

// Reads ranges of memory, one after the other, into `buffer`. It stops at the first byte that
// cannot be read, and returns how many came before it.
static inline size_t target_gather(const struct target *target, const struct iovec *ranges,
                                   size_t count, void *buffer)
{
    return target->form->gather(target, ranges, count, buffer);
}

static inline size_t target_read(const struct target *target, uint64_t addr, void *buffer,
                                 size_t size)
{
    return target_gather(target, &(struct iovec){(void *)addr, size}, 1, buffer);
}

// Whether all of it could be read.
static inline bool target_read_all(const struct target *target, uint64_t addr, void *buffer,
                                   size_t size)
{
    return target_read(target, addr, buffer, size) == size;
}

// Its memory, for what looks at machine code.
struct code_reader target_code(const struct target *target);

// Replaces the content of `maps`. False if the process has gone, or its maps are forbidden.
static inline bool target_read_maps(const struct target *target, struct maps *maps)
{
    return target->form->read_maps(target, maps);
}

static inline struct program_start target_read_start(const struct target *target)
{
    return target->form->read_start(target);
}

static inline struct target_identity target_identify(const struct target *target)
{
    return target->form->identify(target);
}

// An O_PATH descriptor of the folder that is "/" to the process, or -1. The caller closes it.
static inline int target_open_root(const struct target *target)
{
    return target->form->open_root(target);
}

// A descriptor of a regular file that is proved to be the mapped one, or -1. The caller closes it.
static inline int target_open_mapped(const struct target *target, struct mapped_file file)
{
    return target->form->open_mapped(target, file);
}

// For the forms: what an auxiliary vector says. It does not give `initial_sp`.
struct program_start program_start_decode(struct bytes auxiliary_vector);
