// Where profiles go and in which format: -o, -f and --open.
#pragma once

#include "collapse/base/output.h"
#include "pmp/cli/options.h"

struct destination {
    struct output *output;
    const struct format *format;
    bool gzip;
    bool opens;      // in the browser, once written
    bool is_written; // by the last try
};

typedef VEC(struct destination) destination_list;

// Checks every destination and changes none. With none named there is one, stdout.
// `page_path` is where --open saves its page if no -o names one.
// If `unix_ns` is not 0, that time in UTC replaces each %t in a name.
MUST_USE struct error *destinations_init(destination_list *list, const struct options *options,
                                         const char *page_path, int64_t unix_ns);
// Fails if `other`, which is written after them, is the same file as one of them.
MUST_USE struct error *destinations_check_apart(const destination_list *list,
                                                const struct output *other);
// The one that would replace the file at `path`, where "-" is stdin; or NULL.
const struct destination *destinations_replacing(const destination_list *list, const char *path);
// "pmp-NAME-PID" and the suffix, with NAME made fit for a file name. The caller frees it.
char *destinations_default_name(const char *name, int pid, const char *suffix);
void destinations_deinit(destination_list *list);

// Writes to every destination even if one fails, and returns the first failure. Adds the labels
// of --show, says which viewer opens each file unless `options->quiet`, and carries out --open.
MUST_USE struct error *destinations_write(const destination_list *list,
                                          const struct options *options,
                                          const struct profile *profile, struct notes *notes);
// The same for a comparison.
MUST_USE struct error *destinations_write_diff(const destination_list *list,
                                               const struct options *options,
                                               const struct profile *before,
                                               const struct profile *after, struct notes *notes);
