// The modules that the emulator has compiled, from the list that it keeps for gdb. It does so with
// no flag, and gives each function's name, and the file and line of each part of it.
#pragma once

#include "pmp/runtime/frame_reader.h"

struct beam_function_place {
    uint64_t start, record;
};

struct beam_module {
    uint64_t start, size; // of its code
    uint64_t entry, record;
    VEC(struct beam_function_place) functions; // once they have been wanted
};

// Set `descriptor`, and zero the rest.
struct beam_modules {
    uint64_t descriptor;
    uint64_t head_stamp;
    VEC(struct beam_module) modules; // by address
};

// Whether the list starts here, and has a module.
bool beam_is_descriptor(struct peek *memory, uint64_t addr);

void beam_modules_clear(struct beam_modules *list);
// Takes note of new modules. True if one has taken another's place.
bool beam_modules_update(struct beam_modules *list, struct peek *memory);
struct beam_module *beam_module_of(const struct beam_modules *list, uint64_t addr);

// The records that describe one address. They are read again for each use, since a module can be
// replaced at any time.
struct beam_place {
    uint64_t module, function, line; // the last is 0 if there is none
};

bool beam_place_find(struct beam_module *module, struct peek *memory, uint64_t addr,
                     struct beam_place *place);

enum { LONGEST_BEAM_NAME = 1024 };

struct beam_function {
    uint64_t start;
    char name[LONGEST_BEAM_NAME], file[LONGEST_BEAM_NAME];
    uint32_t line;
    bool is_header; // the part before its first instruction
};

// Whether it is part of the code that all modules share.
static inline bool beam_function_is_stub(const struct beam_function *function)
{
    return text_starts_with(function->name, "global::");
}

// False if the records no longer describe `addr`.
bool beam_place_read(struct beam_place place, struct peek *memory, uint64_t addr,
                     struct beam_function *function);
