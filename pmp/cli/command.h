// The commands. Each lives in a file of its own, and main.c lists them.
#pragma once

#include "pmp/cli/options.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_DEADLOCK = 3, EXIT_SIGNALLED = 128 };

struct command {
    const char *name;
    enum command_bit bit;
    const char *summary;
    const char *usage;    // what follows "pmp NAME"
    const char *examples; // whole lines of up to 80 columns
    // Warnings go to `notes`; main prints those that are left. `status` starts as 0; -N has pmp die
    // of signal N.
    struct error *(*run)(const struct options *options, struct notes *notes, int *status);
};

extern const struct command record_command, dump_command, top_command, watch_command,
    report_command, lookup_command, collapse_command, diff_command, view_command;

// Fills `options` from argv[1] onwards.
MUST_USE struct error *command_parse(const struct command *command, int argc, char **argv,
                                     struct options *options);
