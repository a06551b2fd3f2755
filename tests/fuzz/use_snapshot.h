// All that pmp does with a snapshot once it has one.
#pragma once

#include "pmp/hang/as_profile.h"
#include "pmp/hang/compare.h"
#include "pmp/hang/judge/judge.h"
#include "pmp/hang/report/write_json.h"
#include "pmp/hang/report/write_text.h"
#include "pmp/hang/saved/saved_dump.h"
#include "tests/fuzz/as_file.h"

// NULL if it is refused.
static inline struct snapshot *read_saved(const void *data, size_t size, bool is_own)
{
    CLEANUP(input_destroy_at_exit) struct input *input = as_input(data, size);
    struct snapshot *snapshot = NULL;
    CLEANUP(error_destroy_at_exit) struct error *err = saved_dump_read(input, &snapshot);
    if (err && is_own) {
        fprintf(stderr, "pmp cannot read what it has saved: %s\n", err->message);
        abort();
    }
    return snapshot;
}

static inline void use_snapshot(struct snapshot *snapshot)
{
    CLEANUP(free_ptr) char *text = NULL;
    size_t size;
    FILE *out = mem_stream(&text, &size);
    saved_dump_write(snapshot, "", out);
    fflush(out);
    CLEANUP(snapshot_destroy_at_exit) struct snapshot *again = read_saved(text, size, true);
    error_destroy(snapshot_compare(snapshot, again));
    profile_destroy(snapshot_as_profile(snapshot));
    CLEANUP(judgement_destroy_at_exit) struct judgement *judgement = judge_snapshot(snapshot);
    if (judgement->groups.len) {
        dump_write_text(judgement, out, 60, true);
        dump_write_json(judgement, out);
    }
    fclose(out);
}
