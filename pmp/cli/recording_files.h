// Writes a recording where the options say, with its summary: at the end, for each period, and on
// SIGUSR1.
#pragma once

#include "pmp/cli/destinations.h"
#include "pmp/cli/session.h"
#include "pmp/cli/summary.h"

struct recording_files {
    const struct session *session;
    const struct options *options;
    struct notes *notes;
    destination_list destinations; // with --every, those of the period in hand
    struct output *stats;
    bool gzips_stats;
    char *page_path;
    struct summary summary; // of the finished periods
    bool has_failed;
};

// Gives a recorded profile its title. Returns the copy that the filters and --show holder need, or
// NULL if it needs none.
struct profile *recording_choose(const struct session *session, struct profile *all);

// Checks every destination.
MUST_USE struct error *recording_files_init(struct recording_files *files,
                                            const struct session *session);
void recording_files_deinit(struct recording_files *files);

// Says what the recording must keep for these destinations, filters and labels.
void recording_files_configure(const struct recording_files *files, struct recorder_config *config);
bool recording_files_use_stdout(const struct recording_files *files);

// Both may change the chunk, which comes from recorder_name_recent.
void recording_files_write_period(struct recording_files *files, struct chunk *period);
// Writes only to regular files, and prints the summary so far.
void recording_files_write_so_far(struct recording_files *files, struct chunk *so_far);
// Writes --stats and prints the summary. False if any write has failed.
bool recording_files_finish(struct recording_files *files);
