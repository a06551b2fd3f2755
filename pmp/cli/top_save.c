#include "pmp/cli/top_save.h"

#include "collapse/base/clock.h"
#include "pmp/cli/destinations.h"

// The end of the seconds in question stands for %t, so that later saves get later names.
static struct error *open_files(const struct options *options, int64_t unix_ns,
                                destination_list *files)
{
    TRY(destinations_init(files, options, NULL, unix_ns));
    vec_each(file, files)
        if (output_is_stdout(file->output) || !output_is_file(file->output))
            return error_usage("pmp top saves only to files, and %s is not one",
                               output_name(file->output));
    return NULL;
}

struct error *top_save_check(const struct options *options)
{
    CLEANUP(destinations_deinit) destination_list files = {0};
    return options->outputs.len ? open_files(options, clock_read_ns(CLOCK_REALTIME), &files) : NULL;
}

struct error *top_save(const struct options *options, const struct profile *recent,
                       const char *name, pid_t pid, struct notes *notes, struct text *outcome)
{
    CLEANUP(free_ptr) const char *page = destinations_default_name(name, pid, "-%t.html");
    struct options silent = *options;
    silent.quiet = true;
    if (!silent.outputs.len)
        silent.outputs = (word_list){&page, 1, 1};

    CLEANUP(destinations_deinit) destination_list files = {0};
    TRY(open_files(&silent, recent->info.start_unix_ns + recent->info.duration_ns, &files));
    CLEANUP(profile_destroy_at_exit)
    struct profile *chosen = profile_select(recent, &options->selection);
    chosen->info.command = profile_string(chosen, name);
    TRY(destinations_write(&files, &silent, chosen, notes));
    text_printf(outcome, "saved %.0Lf samples of %.1f s to", profile_total(chosen),
                (double)chosen->info.duration_ns / NS_PER_S);
    vec_each(file, &files)
        text_printf(outcome, "%s %s", file == files.data ? "" : ",", output_name(file->output));
    return NULL;
}
