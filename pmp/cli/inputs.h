// Where profiles come from: the files named on the command line.
#pragma once

#include "collapse/report/report.h"
#include "pmp/cli/destinations.h"

// Reads the files (stdin if there are none), adds them up, names what frames it can, and applies
// the selection. It checks the labels of --show and leaves adding them to the caller.
// The timeline is kept only if an option or one of `destinations`, which may be NULL, needs it. A
// destination may replace one of the files only if it will hold all that the file does.
MUST_USE struct error *inputs_read(const char *const *paths, size_t count,
                                   const struct options *options,
                                   const destination_list *destinations, struct notes *notes,
                                   struct profile **out);

// The error for a destination that would replace an input, and lose some of it.
struct error *inputs_refuse_output(const struct destination *destination);

// "pmp-NAME.html", after the first file. The caller frees it.
char *inputs_page_name(const char *const *paths, size_t count);

// Replaces the profile with a copy that has these enum label bits in its stacks.
void inputs_label(struct profile **profile, unsigned labels);

// How the options and the terminal want a report on stdout to look.
struct report_style inputs_report_style(const struct options *options);
