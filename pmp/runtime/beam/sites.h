// What is known of each address in compiled code that has been met.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/arch/beam.h"
#include "pmp/runtime/beam/modules.h"

#define BEAM_FIRST_RETURN "erts_beamasm:normal_exit/0"

struct beam_site {
    struct beam_place place;
    bool is_root, follows_call;
    int32_t fresh_size;
    enum beam_exit exit;
    int link_copy; // for EXIT_BY_LINK, a register that stands for the link register; or -1
    struct beam_saved_sp saved_sp;
};

// Set `list.descriptor`, and zero the rest.
struct beam_sites {
    struct beam_modules list;
    struct int_map index; // by twice the address, plus is_return: one more than a place in `sites`
    VEC(struct beam_site) sites;
    uint64_t generation; // it moves whenever an address may have come to mean something else
};

void beam_sites_clear(struct beam_sites *sites);
// Takes note of new modules.
void beam_sites_update(struct beam_sites *sites, struct peek *memory);
// NULL if `pc` is in no function. Valid until the next call.
const struct beam_site *beam_sites_find(struct beam_sites *sites, struct peek *memory, uint64_t pc,
                                        bool is_return);
