// Where a dump goes: standard output, and the files of -o.
#pragma once

#include "collapse/base/output.h"
#include "pmp/cli/options.h"
#include "pmp/hang/judge/judgement.h"

typedef VEC(struct dump_output {
    struct output *output;
    bool is_saved_dump; // otherwise it gets the text
    bool gzip;
}) dump_output_list;

// Checks every file and changes none.
MUST_USE struct error *dump_outputs_init(dump_output_list *outputs, const struct options *options);
void dump_outputs_deinit(dump_output_list *outputs);

// If a file cannot be written, the whole dump goes to standard output, so that it is not lost.
MUST_USE struct error *dump_outputs_write(const dump_output_list *outputs,
                                          const struct options *options,
                                          const struct judgement *judgement);
