// Runs `pmp top`: it cuts the recording each second, obeys keys and signals, and shows the view on
// a screen or as plain tables.
#pragma once

#include "pmp/record/recorder.h"

struct top_config {
    const pid_list *pids;
    const char *name;                  // of the first process
    struct recorder_config recorder;   // what top needs is added to it
    const struct selection *selection; // of the user's filters
    long row_limit;                    // -1 for the usual
    bool has_colour, is_quiet;
    bool saves_at_end; // unless the user has saved by then

    void *context;
    // Prints a message where no screen is in the way.
    void (*print)(const char *message);
    // Writes the seconds that are shown, and says in `outcome` what was saved where.
    struct error *(*save)(void *context, const struct profile *recent, struct text *outcome);
};

MUST_USE struct error *top_run(struct top_config config, struct notes *notes);
