// What record and watch share: finding the processes or starting the command, running the user's
// own commands, and afterwards waiting for both.
#pragma once

#include "pmp/cli/options.h"
#include "pmp/record/supervise.h"
#include "pmp/trace/runner.h"

struct session;

struct session_client {
    void *context;
    // Before anything is started. It may set `uses_stdout`.
    struct error *(*prepare)(void *context, struct session *session);
    // Creates `session->recorder`, and records.
    struct error *(*record)(void *context, struct session *session, const pid_list *pids,
                            struct recorder_config config, int *status);
    // Closes what `prepare` has opened, even if that has failed.
    void (*close)(void *context);
};

struct session {
    const struct options *options;
    struct notes *notes;
    // For the names of files, and for titles.
    char name[PROC_NAME_SIZE];
    pid_t pid;
    struct text command;

    struct runner *runner; // NULL without --exec and --when
    struct recorder *recorder;
    bool uses_stdout;
    int signal_fd;
    struct job job; // if pmp has started a command
    struct caught_signal ending;
};

MUST_USE struct error *session_run(const struct options *options, struct notes *notes,
                                   struct session_client client, int *status);
// Supervises the recorder until it should end, and finishes it. `how` needs only its functions.
MUST_USE struct error *session_supervise(struct session *session, struct supervision *how);
