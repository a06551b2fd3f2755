// The files of pmp watch: it writes a set for each batch of events, and deletes its own oldest.
#pragma once

#include "pmp/cli/session.h"

#include <sys/stat.h>

struct written_file {
    char *path;
    struct stat status; // by which it is known to be still the same
};

typedef VEC(struct written_file) written_files;

struct event_files {
    struct session *session;
    struct options options; // the session's, with the default names
    char *default_names[2];
    VEC(written_files) sets; // the oldest first
    bool has_failed;
};

// Checks that they can be written.
MUST_USE struct error *event_files_init(struct event_files *files, struct session *session);
void event_files_deinit(struct event_files *files);

// `unix_ns` stands for %t, or the first second after it that replaces no file. Returns those that
// were written, until the next call; a failure is printed. It may change the profile's title.
const written_files *event_files_write(struct event_files *files, struct profile *profile,
                                       int64_t unix_ns);
// Those beyond --keep, once --exec is done with them.
void event_files_delete_oldest(struct event_files *files);
