// Turns a recording's harvests into files: at the end, for each period, and on SIGUSR1.
#pragma once

#include "pmp/cli/destinations.h"
#include "pmp/cli/summary.h"
#include "pmp/sample/recorder.h"

struct session {
    const struct options *options;
    struct notes *notes;
    destination_list destinations; // with --every, those of the period in hand
    struct output *stats;
    char *page_path;
    struct text command;

    struct recorder *recorder;
    struct symbolizer *symbolizer;
    struct harvest *period; // so far
    struct summary summary; // of the finished periods
    bool has_failed;
};

// Checks every destination. `name` and `pid` go into the name of --open's page.
MUST_USE struct error *session_init(struct session *session, const struct options *options,
                                    struct notes *notes, const char *name, pid_t pid);
void session_deinit(struct session *session);

// Says what the recording must keep for these destinations, filters and labels.
void session_configure(const struct session *session, struct recorder_config *config);
bool session_writes_to_stdout(const struct session *session);

// Takes the recorder over.
void session_start(struct session *session, struct recorder *recorder);
// Writes each period that has ended.
void session_collect(struct session *session);
// Writes the profile so far, or prints its summary if there is no file to write.
void session_snapshot(struct session *session);
// Ends the recording, and writes and closes everything. False if any write has failed.
bool session_finish(struct session *session);
