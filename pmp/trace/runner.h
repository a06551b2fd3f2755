// Runs the user's own shell commands, from a process that pmp forks before it records.
//
// So they get the signals and limits that pmp was started with, no tick waits for a fork, and
// neither they nor their orphans are taken for a target's children. Their output goes to stderr.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/notes.h"

#include <stdint.h>

struct runner;

struct runner_config {
    const char *on_file;      // run for each file, or NULL
    const char *health_check; // run each second, or NULL
    int64_t over_ns;          // how long that may take
};

// Call it while pmp has one thread. `*out` stays NULL if there is no command; each of the other
// functions accepts that.
MUST_USE struct error *runner_create(struct runner_config config, struct runner **out);
// Commands that are under way or queued go on.
void runner_destroy(struct runner *runner);

void runner_start_checks(struct runner *runner);
// The two texts go into the command's environment. It never blocks.
void runner_hand_over(struct runner *runner, const char *path, const char *event,
                      struct notes *notes);
// Whether the command for that file is queued or under way, as of the last runner_poll.
bool runner_needs_file(const struct runner *runner, const char *path);

// A health check that is the first to go wrong since one went well.
struct health_failure {
    bool is_overdue; // otherwise it has ended, with this status as waitpid gives it
    int status;
    int64_t took_ns;
};

// Returns whether there is one, and adds a note for each command for a file that has failed.
bool runner_poll(struct runner *runner, struct notes *notes, struct health_failure *failure);
// Ends the checks, and waits so long for the other commands. Returns whether they are done.
bool runner_finish(struct runner *runner, int timeout_ms, struct notes *notes);

// "exited with status 1" or "died of signal 11 (Segmentation fault)". The caller frees it.
char *wait_status_words(int status);
