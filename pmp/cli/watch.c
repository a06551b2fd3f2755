#include "collapse/base/line_queue.h"
#include "collapse/profile/copier.h"
#include "collapse/report/stall_words.h"
#include "pmp/cli/attach.h"
#include "pmp/cli/command.h"
#include "pmp/cli/event_files.h"
#include "pmp/cli/print.h"
#include "pmp/watch/watcher.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct watching {
    struct event_files files;
    struct watcher watcher;
    struct line_queue lines;
    size_t events;
};

// From the start of the batch's profile.
static int64_t start_of(const struct event_batch *batch, const struct event *event)
{
    return event->stall ? event->stall->start_ns
                        : batch->profile->info.duration_ns - event->length_ns;
}

static void describe(struct text *line, const struct event_batch *batch, const struct event *event)
{
    text_printf(line, "%s  ",
                time_of_day(batch->profile->info.start_unix_ns + start_of(batch, event)).text);
    if (event->stall) {
        stall_describe_length(line, event->stall);
        text_printf(line, "  ");
        stall_describe(line, batch->profile, event->stall);
        return;
    }
    if (event->length_ns >= NS_PER_S / 10)
        text_printf(line, "%.1f s  ", (double)event->length_ns / NS_PER_S);
    text_append_clean(line, event->sentence, strlen(event->sentence));
}

static void put_other_members(struct json_writer *json, const struct event_batch *batch,
                              const struct event *event)
{
    int64_t start_ns = start_of(batch, event);
    json_put_string(json, "time",
                    time_with_date(batch->profile->info.start_unix_ns + start_ns).text);
    json_put_seconds(json, "start_s", batch->origin_ns + start_ns);
    json_put_seconds(json, "duration_s", event->length_ns);
    json_put_bool(json, "ongoing", false);
    json_put_string(json, "kind", event->kind);
    json_put_null(json, "wait");
    json_put_string(json, "sentence", event->sentence);
    json_put_raw(json, "threads", "[]");
    json_put_raw(json, "frames", "[]");
    json_put_null(json, "holder");
}

static void put_event(FILE *out, const struct event_batch *batch, const struct event *event,
                      const written_files *files)
{
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    if (event->stall)
        stall_put_members(&json, batch->profile, event->stall, batch->origin_ns);
    else
        put_other_members(&json, batch, event);
    json_begin_array(&json, "files");
    vec_each(file, files)
        json_put_string(&json, NULL, file->path);
    json_end_array(&json);
    json_end_object(&json);
    fputc('\n', out);
}

static void print_event(FILE *out, const char *sentence, const written_files *files)
{
    CLEANUP(text_deinit) struct text path = {0};
    if (files->len)
        text_append_clean(&path, files->data[0].path, strlen(files->data[0].path));
    fprintf(out, "%s%s%s\n", sentence, path.len ? "   " : "", text_str(&path));
}

static void tell(void *context, const struct event_batch *batch)
{
    struct watching *watching = context;
    const struct session *session = watching->files.session;
    int64_t unix_ns = batch->profile->info.start_unix_ns + start_of(batch, batch->events.data);
    // Sentences point into the profile, so its strings must not move once they are being made.
    CLEANUP(profile_destroy_at_exit) struct profile *copy = profile_copy(batch->profile);
    const written_files *files = event_files_write(&watching->files, copy, unix_ns);
    CLEANUP(text_deinit) struct text all = {0};
    vec_each(event, &batch->events) {
        text_printf(&all, "%s", all.len ? "\n" : "");
        size_t start = all.len;
        describe(&all, batch, event);
        CLEANUP(free_ptr) char *line = NULL;
        size_t size;
        FILE *out = mem_stream(&line, &size);
        if (session->options->json)
            put_event(out, batch, event, files);
        else
            print_event(out, all.data + start, files);
        fclose(out);
        line_queue_add(&watching->lines, line);
    }
    watching->events += batch->events.len;
    vec_each(file, files)
        runner_hand_over(session->runner, file->path, all.data, session->notes);
}

static void attend(void *context)
{
    struct watching *watching = context;
    watcher_attend(&watching->watcher);
    event_files_delete_oldest(&watching->files);
    line_queue_send(&watching->lines);
    print_notes(watching->watcher.notes);
}

// As in `pmp watch | head -1`.
static bool has_lost_its_reader(void *context)
{
    return ((struct watching *)context)->lines.error == EPIPE;
}

static void save(void *context)
{
    watcher_save(&((struct watching *)context)->watcher);
}

static struct error *prepare(void *context, struct session *session)
{
    session->uses_stdout = true;
    return event_files_init(&((struct watching *)context)->files, session);
}

// It runs for long, so it is slow by default; but a stall needs some ten samples.
static void configure(struct recorder_config *config, const struct options *options,
                      int64_t over_ns)
{
    enum { RATE = 19, FASTEST_RATE = 999, SAMPLES_PER_STALL = 9 };
    config->sampler.interval_ns =
        options->interval_ns
            ?: MAX(MIN(NS_PER_S / RATE, over_ns / SAMPLES_PER_STALL), NS_PER_S / FASTEST_RATE);
    attach_keep_everything(config, options);
    attach_filter_later(config);
    config->window_ns = watcher_window_ns(over_ns);
    config->is_offline = true;
}

static struct error *watch(void *context, struct session *session, const pid_list *pids,
                           struct recorder_config config, int *status)
{
    struct watching *watching = context;
    const struct options *options = session->options;
    int64_t over_ns = options->over_ns ?: DEFAULT_OVER_NS;
    configure(&config, options, over_ns);
    session->recorder = recorder_create(config, pids, session->notes);
    struct watcher *watcher = &watching->watcher;
    *watcher =
        (struct watcher){session->recorder, session->runner, &options->selection, session->notes,
                         over_ns,           watching,        .tell = tell};
    watcher_start(watcher, pids, session->job.command);
    if (!options->quiet)
        print_message("watching %s for stalls of %g s or more; times are UTC; Ctrl-C ends it",
                      session->name, (double)over_ns / NS_PER_S);
    struct supervision how = {.context = watching,
                              .wake_fd = watcher->deaths.wake_fd,
                              .on_request = save,
                              .on_progress = attend,
                              .is_done = has_lost_its_reader};
    struct error *err = session_supervise(session, &how);
    if (!err)
        watcher_finish(watcher);
    watcher_deinit(watcher);
    recorder_close_files(session->recorder);
    print_notes(session->notes);
    const char *hint =
        watching->events || options->health_check
            ? ""
            : "; if it was slow all the same, try a lower --over, or a health check with --when";
    if (!err && !options->quiet)
        print_message("%zu event%s in %.0f s%s", watching->events, plural(watching->events),
                      (double)recorder_elapsed_ns(session->recorder) / NS_PER_S, hint);
    CLEANUP(error_destroy_at_exit)
    struct error *lost = line_queue_close(&watching->lines, "standard output");
    if (lost)
        print_message("%s", lost->message);
    *status = watching->files.has_failed || lost ? EXIT_FAILED : 0;
    return err;
}

static void close_files(void *context)
{
    event_files_deinit(&((struct watching *)context)->files);
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    struct watching watching = {.lines.fd = STDOUT_FILENO};
    return session_run(options, notes,
                       (struct session_client){&watching, prepare, watch, close_files}, status);
}

const struct command watch_command = {
    .name = "watch",
    .bit = FOR_WATCH,
    .summary = "run until something stalls, then say why and save it",
    .usage = "[OPTIONS] -p PID | [--] COMMAND...",
    .examples = "  pmp watch -p 812 --over 200ms            a line and a page for each stall\n"
                "  pmp watch -p db --exec 'alert \"$PMP_EVENT\"' -o /var/tmp/db-%t.json\n",
    .run = run,
};
