#include "pmp/cli/destinations.h"

#include "collapse/analysis/compared_roots.h"
#include "collapse/analysis/label.h"
#include "collapse/base/clock.h"
#include "collapse/base/text.h"
#include "pmp/cli/browser.h"
#include "pmp/cli/print.h"

#include <ctype.h>
#include <string.h>

char *destinations_default_name(const char *name, int pid, const char *suffix)
{
    CLEANUP(free_ptr) char *stem = mem_strdup(name);
    for (char *at = stem; *at; at++)
        *at = isalnum((unsigned char)*at) || *at == '-' || *at == '.' ? *at : '_';
    return mem_printf("pmp-%.40s-%d%s", stem, pid, suffix);
}

static char *expand_stamp(const char *name, int64_t unix_ns)
{
    char stamp[32];
    time_t seconds = unix_ns / NS_PER_S;
    strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &(struct tm){0}));
    struct text path = {0};
    for (const char *mark; unix_ns && (mark = strstr(name, "%t")); name = mark + 2)
        text_printf(&path, "%.*s%s", (int)(mark - name), name, stamp);
    text_printf(&path, "%s", name);
    return path.data;
}

struct error *destinations_check_apart(const destination_list *list, const struct output *other)
{
    vec_each(destination, list)
        if (destination->output != other && outputs_collide(destination->output, other))
            return error_usage("%s and %s are the same file; give each output a name of its own",
                               output_name(destination->output), output_name(other));
    return NULL;
}

const struct destination *destinations_replacing(const destination_list *list, const char *path)
{
    vec_each(destination, list)
        if (output_replaces(destination->output, path))
            return destination;
    return NULL;
}

static struct error *add(destination_list *list, const char *path, const struct format *format)
{
    if (!format)
        format = format_by_path(path) ?: format_by_name("folded");
    struct destination destination = {.format = format};
    TRY(compression_by_path(path, &destination.gzip));
    destination.gzip |= format->always_gzipped;
    TRY(output_create(path, &destination.output));
    vec_push(list, destination);
    if (destination.gzip && output_is_terminal(destination.output))
        return error_usage("%s is binary; name a file with -o, or redirect it", format->name);
    return destinations_check_apart(list, destination.output);
}

static struct error *choose_page(destination_list *list, const char *page_path)
{
    const struct format *html = format_by_name("html"), *svg = format_by_name("svg");
    vec_each(destination, list) {
        destination->opens = (destination->format == html || destination->format == svg) &&
                             !destination->gzip && output_is_file(destination->output);
        if (destination->opens)
            return NULL;
    }
    TRY(add(list, page_path, html));
    vec_last(list)->opens = true;
    return NULL;
}

struct error *destinations_init(destination_list *list, const struct options *options,
                                const char *page_path, int64_t unix_ns)
{
    *list = (destination_list){0};
    vec_each(name, &options->outputs) {
        CLEANUP(free_ptr) char *path = expand_stamp(*name, unix_ns);
        TRY(add(list, path, options->format));
    }
    if (options->open)
        return choose_page(list, page_path);
    return list->len ? NULL : add(list, "-", options->format);
}

void destinations_deinit(destination_list *list)
{
    vec_each(destination, list)
        output_destroy(destination->output);
    vec_deinit(list);
}

struct job {
    const struct format *format;
    const struct profile *profiles[2]; // the second only in a comparison
    unsigned labels;
    struct notes *notes;
};

static unsigned labels_to_write(const struct job *job)
{
    return job->format->keeps_everything ? 0
           : job->format->keeps_threads  ? job->labels & ~LABEL_NO_DEFAULT
                                         : labels_with_default(job->labels, job->profiles[0]);
}

static struct error *write_comparison(FILE *out, const struct job *job)
{
    const struct profile *before = job->profiles[0], *after = job->profiles[1];
    unsigned labels = labels_to_compare(job->labels, before, after);
    CLEANUP(profile_destroy_at_exit)
    struct profile *first = labels ? profile_label(before, labels) : NULL;
    labels = labels_to_compare(job->labels, after, before);
    CLEANUP(profile_destroy_at_exit)
    struct profile *second = labels ? profile_label(after, labels) : NULL;
    return job->format->write_diff(first ?: before, second ?: after, out, job->notes);
}

static struct error *write_job(FILE *out, const void *context)
{
    const struct job *job = context;
    if (job->profiles[1])
        return write_comparison(out, job);
    unsigned labels = labels_to_write(job);
    const struct profile *profile = job->profiles[0];
    if (job->format->write_labelling)
        return job->format->write_labelling(profile, labels, out);
    CLEANUP(profile_destroy_at_exit)
    struct profile *copy = labels ? profile_label(profile, labels) : NULL;
    return job->format->write(copy ?: profile, out, job->notes);
}

static void announce(const struct destination *destination, const struct options *options,
                     const struct job *job)
{
    const char *path = output_name(destination->output);
    if (destination->opens) {
        browser_open(path);
    } else if (!options->quiet && output_is_file(destination->output)) {
        CLEANUP(free_ptr) char *viewer = mem_printf(job->format->viewer, path);
        bool says_viewer = !job->profiles[1];
        bool is_by_default = !options->format && !format_by_path(path);
        print_message("wrote %s%s%s%s", path, is_by_default ? " as folded text" : "",
                      says_viewer ? "; open it with " : "", says_viewer ? viewer : "");
    }
}

static struct error *write_everywhere(const destination_list *list, const struct options *options,
                                      struct job job)
{
    struct error *first = NULL;
    print_progress_clear();
    vec_each(destination, list) {
        job.format = destination->format;
        struct error *err = output_write(destination->output, destination->gzip, write_job, &job);
        destination->is_written = !err;
        if (!err) {
            announce(destination, options, &job);
        } else if (!first) {
            first = err;
        } else {
            notes_add(job.notes, "%s", err->message);
            error_destroy(err);
        }
    }
    return first;
}

struct error *destinations_write(const destination_list *list, const struct options *options,
                                 const struct profile *profile, struct notes *notes)
{
    return write_everywhere(list, options, (struct job){NULL, {profile}, options->labels, notes});
}

struct error *destinations_write_diff(const destination_list *list, const struct options *options,
                                      const struct profile *before, const struct profile *after,
                                      struct notes *notes)
{
    vec_each(destination, list)
        if (!destination->format->write_diff)
            return error_usage("%s cannot hold a comparison; choose folded, html or svg",
                               destination->format->name);
    return write_everywhere(list, options,
                            (struct job){NULL, {before, after}, options->labels, notes});
}
