// Gives names to a profile's unnamed frames. Whoever knows binaries supplies the resolver.
#pragma once

#include "collapse/profile/profile.h"

struct module_ref {
    const char *name, *path, *build_id; // "" where unknown
    uint32_t handle;
};

struct source_frame {
    const char *function;
    const char *file; // NULL where unknown
    uint32_t line;
};

// What lies at one address. It need only last until the resolver's next call.
struct resolution {
    // The real function, then each call inlined into it. None if the address has no name.
    const struct source_frame *frames;
    size_t count;
    // For an address with no name: where its function starts, if known.
    bool has_start;
    uint64_t start;
};

struct resolver {
    // Called once for each distinct address, module by module and in rising order.
    struct resolution (*resolve)(void *context, struct module_ref module, uint64_t address);
    void *context;
    // For the variable that a lock lies in. It may be NULL.
    struct resolution (*resolve_variable)(void *context, struct module_ref module,
                                          uint64_t address);
};

struct module_ref profile_module_ref(const struct profile *profile, module_id id);
bool profile_has_unnamed_frames(const struct profile *profile);

// A copy with every name that the resolver knows. Frames that stay FRAME_UNNAMED keep the name
// they had; one that had none becomes "module+0xSTART". Its modules have no handles.
struct profile *profile_resolve(const struct profile *profile, struct resolver resolver);
