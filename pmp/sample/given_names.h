// The names that a process's language has for its threads, where the kernel is not told of them.
#pragma once

#include "pmp/runtime/languages.h"

// All zeros is none.
struct given_names {
    struct strings names;
    struct int_map name_by_tid; // by the id in its own pid namespace
    int64_t read_ns, cost_ns;
};

void given_names_deinit(struct given_names *given);

// Reads them again if they are from before that time, and that has been cheap enough.
void given_names_refresh(struct given_names *given, const struct languages *languages,
                         const struct target *target, int64_t since_ns);
// NULL if it has none. Valid until the next refresh.
const char *given_names_get(const struct given_names *given, pid_t inner_tid);
