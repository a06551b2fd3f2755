// Choosing samples: --state, --thread, --tid, --time, --focus, --ignore, --hide, --frames and
// --no-commands.
#pragma once

#include "collapse/base/clock.h"
#include "collapse/base/error.h"
#include "collapse/profile/profile.h"

#include <regex.h>

// Matches what any of its expressions matches.
typedef VEC(regex_t) pattern_list;

// All zeros keeps everything.
struct selection {
    unsigned states; // a bit for each enum thread_state to keep
    unsigned parts;  // and for each enum running_part, where not all of STATE_RUNNING is kept
    pattern_list threads, focus, ignore, hide;
    VEC(int64_t) tids;
    bool only_language; // hide the native frames of each stack that has others
    bool drops_commands;
    bool has_time;
    struct moment from, to; // from <= time < to
};

void selection_deinit(struct selection *selection);

// Compiles a POSIX extended expression onto the list.
MUST_USE struct error *pattern_list_add(pattern_list *patterns, const char *expression);
bool pattern_list_matches(const pattern_list *patterns, const char *text);

bool selection_keeps_all(const struct selection *selection);
bool selection_chooses_states(const struct selection *selection);
// Whether it keeps any samples in that state; and whether it keeps those in that part of it.
bool selection_keeps_state(const struct selection *selection, enum thread_state state);
bool selection_keeps_part(const struct selection *selection, enum thread_state state,
                          enum running_part part);
bool selection_keeps_thread(const struct selection *selection, int64_t tid, const char *name);

// Fails if the selection asks about something that the profile does not record.
MUST_USE struct error *selection_check(const struct selection *selection,
                                       const struct profile *profile);

// The chosen samples. The weight of the others is added to `info.filtered`.
struct profile *profile_select(const struct profile *profile, const struct selection *selection);
