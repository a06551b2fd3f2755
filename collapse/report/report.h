// What pmp report, lookup and diff print: tables for people, or the same facts as JSON.
#pragma once

#include "collapse/analysis/lookup.h"
#include "collapse/analysis/stalls.h"

#include <stdio.h>

struct report_style {
    FILE *out;
    bool json;
    bool colour;
    int columns; // long names are shortened to fit; 0 leaves them whole
    long limit;  // rows of each table: 0 for all, -1 for what suits the table
};

// `labels` are those of --show, and none of them is in the profile yet.
void report_functions(const struct profile *profile, unsigned labels, struct report_style style);
void report_tree(const struct profile *profile, bool inverted, struct report_style style);
void report_stalls(const struct profile *profile, const stall_list *stalls, int64_t over_ns,
                   struct report_style style);
void report_processes(const struct profile *profile, struct report_style style);
void report_lookup(const struct profile *profile, const struct lookup *lookup,
                   struct report_style style);
void report_diff(const struct profile *before, const struct profile *after,
                 struct report_style style);
