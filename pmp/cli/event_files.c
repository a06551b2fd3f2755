#include "pmp/cli/event_files.h"

#include "pmp/cli/print.h"
#include "pmp/cli/recording_files.h"
#include "pmp/symbol/advice.h"

#include <string.h>
#include <unistd.h>

enum { DEFAULT_KEPT = 20 };

static struct error *open_files(const struct event_files *files, int64_t unix_ns,
                                destination_list *list)
{
    destinations_deinit(list);
    TRY(destinations_init(list, &files->options, NULL, unix_ns));
    vec_each(file, list)
        if (!output_is_file(file->output))
            return error_usage("pmp watch saves only to files, and %s is not one",
                               output_name(file->output));
    return NULL;
}

struct error *event_files_init(struct event_files *files, struct session *session)
{
    *files = (struct event_files){session, .options = *session->options};
    files->options.quiet = true;
    vec_each(name, &files->options.outputs)
        if (!strstr(*name, "%t"))
            return error_usage("pmp watch needs %%t in the name, or each event would replace %s",
                               *name);
    if (!files->options.outputs.len) {
        if (files->options.format)
            return error_usage("-f needs -o; by default pmp watch saves a page and a .json");
        files->default_names[0] =
            destinations_default_name(session->name, session->pid, "-%t.html");
        files->default_names[1] =
            destinations_default_name(session->name, session->pid, "-%t.json");
        files->options.outputs = (word_list){(const char **)files->default_names, 2, 2};
    }
    CLEANUP(destinations_deinit) destination_list list = {0};
    return open_files(files, clock_read_ns(CLOCK_REALTIME), &list);
}

static void forget(written_files *set)
{
    vec_each(file, set)
        free(file->path);
    vec_deinit(set);
}

void event_files_deinit(struct event_files *files)
{
    vec_each(set, &files->sets)
        forget(set);
    vec_deinit(&files->sets);
    for (size_t i = 0; i < ARRAY_LEN(files->default_names); i++)
        free(files->default_names[i]);
    *files = (struct event_files){0};
}

// The user may have put a file of their own in its place.
static void delete_if_same(const struct written_file *file)
{
    struct stat now;
    const struct stat *then = &file->status;
    if (lstat(file->path, &now) == 0 && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
        now.st_size == then->st_size &&
        memcmp(&now.st_mtim, &then->st_mtim, sizeof(now.st_mtim)) == 0)
        unlink(file->path);
}

static bool is_in_use(const struct event_files *files, const written_files *set)
{
    vec_each(file, set)
        if (runner_needs_file(files->session->runner, file->path))
            return true;
    return false;
}

void event_files_delete_oldest(struct event_files *files)
{
    size_t newest = files->options.kept_events ?: DEFAULT_KEPT, kept = 0;
    vec_each(set, &files->sets) {
        if (set - files->sets.data + newest >= files->sets.len || is_in_use(files, set)) {
            files->sets.data[kept++] = *set;
            continue;
        }
        vec_each(file, set)
            delete_if_same(file);
        forget(set);
    }
    files->sets.len = kept;
}

static bool replaces_a_file(const destination_list *list)
{
    struct stat unused;
    vec_each(file, list)
        if (lstat(output_name(file->output), &unused) == 0)
            return true;
    return false;
}

static struct error *write_set(struct event_files *files, const struct profile *profile,
                               int64_t unix_ns, written_files *set)
{
    CLEANUP(destinations_deinit) destination_list list = {0};
    for (; !list.len || replaces_a_file(&list); unix_ns += NS_PER_S)
        TRY(open_files(files, unix_ns, &list));
    struct error *err = destinations_write(&list, &files->options, profile, files->session->notes);
    vec_each(each, &list) {
        struct written_file file = {0};
        if (!each->is_written || lstat(output_name(each->output), &file.status) < 0)
            continue;
        file.path = mem_strdup(output_name(each->output));
        vec_push(set, file);
    }
    return err;
}

// A full disk costs that event's files, and the watch goes on.
const written_files *event_files_write(struct event_files *files, struct profile *profile,
                                       int64_t unix_ns)
{
    static const written_files none;
    CLEANUP(profile_destroy_at_exit)
    struct profile *chosen = recording_choose(files->session, profile);
    symbol_advise(chosen ?: profile, files->session->notes);
    written_files set = {0};
    CLEANUP(error_destroy_at_exit)
    struct error *err = write_set(files, chosen ?: profile, unix_ns, &set);
    if (err)
        print_message("%s", err->message);
    files->has_failed |= err != NULL;
    if (!set.len)
        return &none;
    vec_push(&files->sets, set);
    event_files_delete_oldest(files);
    return vec_last(&files->sets);
}
