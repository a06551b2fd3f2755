// What is known of each address in the code cache: its frames, and the way to its caller. That is
// worked out once, and holds for as long as its blob stays.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/runtime/hotspot/blobs.h"

struct java_site {
    uint64_t blob, stamp;
    enum java_blob_kind kind;
    bool follows_call, has_frame_size;
    // The return address of a method whose code has been thrown away is a handler's. The true one
    // then lies this far above the stack pointer.
    bool is_deopt_handler;
    int32_t original_pc_offset;
    size_t layout_count;
    struct frame_layout layouts[2]; // the likelier first
    uint32_t first_frame, frame_count;
};

struct java_site_frame {
    uint32_t names_offset; // of the function's name, which the file's follows
    uint32_t line;
};

// All zeros is empty, until `structs` and `heaps` have been read.
struct java_sites {
    struct java_structs structs;
    struct java_heaps heaps;
    struct int_map index; // by twice the address, plus is_return: one more than a place in `sites`
    VEC(struct java_site) sites;
    VEC(struct java_site_frame) frames;
    struct text names;
};

void java_sites_clear(struct java_sites *sites);
// NULL if there is no code at `pc`, or none that makes sense. Valid until the next call.
const struct java_site *java_sites_find(struct java_sites *sites, uint64_t pc, bool is_return);
void java_sites_add_frames(const struct java_sites *sites, const struct java_site *site,
                           struct language_walk *walk);
