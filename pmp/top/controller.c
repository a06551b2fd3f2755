#include "pmp/top/controller.h"

#include "collapse/base/clock.h"
#include "collapse/base/line_queue.h"
#include "pmp/record/signals.h"
#include "pmp/symbol/advice.h"
#include "pmp/top/screen.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { PLAIN_ROWS = 10, POLL_MS = 100, CUTS_BEFORE_ADVICE = 3 };
static const int64_t first_screen_ns = 300 * NS_PER_MS, message_ns = 5 * NS_PER_S;

enum phase { SAMPLING, PAUSED, FINISHED };

struct top {
    struct top_config config;
    struct notes *notes;
    int signal_fd;

    struct recorder *recorder;
    enum phase phase;
    int64_t next_cut_ns;
    unsigned cuts;
    struct view view;
    bool has_saved, must_draw, must_quit;

    struct line_queue tables;
    struct screen *screen; // NULL for plain tables
    struct text message;
    int64_t message_end_ns;
    struct notes *said; // on the screen, and to be printed in full when that has gone
};

static void show_message(struct top *top, const char *message)
{
    text_clear(&top->message);
    text_append_clean(&top->message, message, strlen(message));
    top->message_end_ns = clock_now_ns() + message_ns;
    top->must_draw = true;
}

static void say(struct top *top, const char *message)
{
    if (!top->screen) {
        top->config.print(message);
        return;
    }
    show_message(top, message);
    notes_add(top->said, "%s", message);
}

static void queue_table(struct top *top)
{
    text_printf(&top->tables.unsent, "%s\n", text_str(&top->view.title));
    sheet_print(&top->view.sheet, &top->tables.unsent);
    text_printf(&top->tables.unsent, "\n");
}

static struct error *send_tables(struct top *top)
{
    line_queue_send(&top->tables);
    errno = top->tables.error;
    return errno ? error_errno("cannot write standard output") : NULL;
}

// Returns whether any tick was taken since the last call.
static bool collect(struct top *top)
{
    bool has_ticks = recorder_collect(top->recorder).ticks;
    top->view.has_samples = true;
    view_refresh(&top->view);
    if (++top->cuts == CUTS_BEFORE_ADVICE)
        symbol_advise(top->view.recent, top->notes);
    top->must_draw = true;
    return has_ticks;
}

static void take_chunk(struct top *top)
{
    recorder_cut(top->recorder);
    collect(top);
    top->next_cut_ns = (recorder_elapsed_ns(top->recorder) / NS_PER_S + 1) * NS_PER_S;
    // A reader that is behind misses tables.
    if (!top->screen && !top->tables.unsent.len)
        queue_table(top);
}

static void finish(struct top *top, bool wants_last_chunk)
{
    if (top->phase == FINISHED)
        return;
    wants_last_chunk &= top->phase == SAMPLING;
    top->phase = FINISHED;
    recorder_finish(top->recorder);
    if (wants_last_chunk && collect(top) && !top->screen)
        queue_table(top);
    recorder_close_files(top->recorder);
}

// The screen outlives the process, so that its last seconds can be studied and saved.
static void end_recording(struct top *top)
{
    bool has_exited = top->view.has_exited = recorder_targets_are_gone(top->recorder);
    finish(top, true);
    if (has_exited && (top->screen || !top->config.is_quiet))
        say(top, "the process has exited");
    top->must_quit = !top->screen || !has_exited;
}

static struct error *save(struct top *top)
{
    CLEANUP(text_deinit) struct text outcome = {0};
    TRY(top->config.save(top->config.context, top->view.recent, &outcome));
    top->has_saved = true;
    if (top->screen || !top->config.is_quiet)
        say(top, outcome.data);
    return NULL;
}

static void save_and_go_on(struct top *top)
{
    CLEANUP(error_destroy_at_exit) struct error *err = save(top);
    if (err)
        say(top, err->message);
}

static struct error *let_go(struct top *top)
{
    if (recorder_pause(top->recorder))
        return NULL;
    return error_new("cannot pause: the sampler is stuck in the kernel, and may hold a thread");
}

static struct error *toggle_pause(struct top *top)
{
    if (top->phase == FINISHED)
        return NULL;
    TRY(top->phase == PAUSED ? recorder_resume(top->recorder) : let_go(top));
    top->phase = top->phase == PAUSED ? SAMPLING : PAUSED;
    top->next_cut_ns = recorder_elapsed_ns(top->recorder) + first_screen_ns;
    return NULL;
}

// A suspended tracer would keep any thread that it holds stopped.
static struct error *suspend(struct top *top, struct caught_signal signal)
{
    TRY(let_go(top));
    if (top->screen)
        screen_release(top->screen);
    signals_suspend(signal);
    top->next_cut_ns = recorder_elapsed_ns(top->recorder) + first_screen_ns;
    return top->phase == SAMPLING ? recorder_resume(top->recorder) : NULL;
}

static struct error *obey_signal(struct top *top)
{
    struct caught_signal signal = signals_next(top->signal_fd, 0);
    switch (signal.meaning) {
    case SIGNAL_SUSPENDS:
        return suspend(top, signal);
    case SIGNAL_SAVES:
        save_and_go_on(top);
        break;
    case SIGNAL_ENDS:
        top->must_quit = true;
        break;
    case SIGNAL_CONTINUES:
    case SIGNAL_NONE:
        break;
    }
    return NULL;
}

static struct error *obey_keys(struct top *top)
{
    for (enum request request; !top->must_quit && (request = screen_next_request(top->screen));) {
        show_message(top, "");
        view_handle(&top->view, request);
        top->must_quit = request == REQUEST_QUIT;
        if (request == REQUEST_SAVE)
            save_and_go_on(top);
        if (request == REQUEST_PAUSE)
            TRY(toggle_pause(top));
        if (request == REQUEST_LONGER || request == REQUEST_SHORTER) {
            CLEANUP(free_ptr) char *span = mem_printf("looking back %d s", top->view.seconds);
            show_message(top, span);
        }
    }
    return NULL;
}

static void draw(struct top *top)
{
    static const char *const states[] = {
        [SAMPLING] = "", [PAUSED] = " PAUSED ", [FINISHED] = " EXITED "};
    if (top->message.len && clock_now_ns() > top->message_end_ns)
        show_message(top, "");
    if (top->must_draw || screen_is_stale(top->screen))
        screen_draw(top->screen, &top->view, states[top->phase], text_str(&top->message));
    top->must_draw = false;
}

static void wait_for_anything(struct top *top)
{
    struct pollfd sources[] = {
        {top->signal_fd, POLLIN, 0},
        {top->phase == FINISHED ? -1 : recorder_event_fd(top->recorder), POLLIN, 0},
        {top->screen ? screen_key_fd(top->screen) : -1, POLLIN, 0},
        {top->tables.unsent.len ? STDOUT_FILENO : -1, POLLOUT, 0},
    };
    int64_t due_ms = (top->next_cut_ns - recorder_elapsed_ns(top->recorder)) / NS_PER_MS + 1;
    bool is_due_soon = top->phase == SAMPLING && due_ms < POLL_MS;
    poll(sources, ARRAY_LEN(sources), !is_due_soon ? POLL_MS : due_ms > 0 ? (int)due_ms : 0);
}

static struct error *watch(struct top *top)
{
    TRY(recorder_resume(top->recorder));
    top->next_cut_ns = top->screen ? first_screen_ns : NS_PER_S;
    while (!top->must_quit) {
        for (const char *line; (line = notes_take(top->notes));)
            say(top, line);
        if (top->screen)
            draw(top);
        TRY(send_tables(top));
        wait_for_anything(top);
        if (top->phase != FINISHED && recorder_is_over(top->recorder))
            end_recording(top);
        else if (top->phase == SAMPLING && recorder_elapsed_ns(top->recorder) >= top->next_cut_ns)
            take_chunk(top);
        TRY(obey_signal(top));
        if (top->screen)
            TRY(obey_keys(top));
    }
    return NULL;
}

// After a signal pmp does not wait for its reader, and another signal ends the wait.
static struct error *print_last_table(struct top *top, bool may_wait)
{
    TRY(send_tables(top));
    while (may_wait && top->tables.unsent.len && !signals_next(top->signal_fd, POLL_MS).number)
        TRY(send_tables(top));
    return NULL;
}

static struct error *watch_and_wind_up(struct top *top)
{
    struct error *err = watch(top);
    bool ended_by_itself = top->phase == FINISHED;
    finish(top, top->config.saves_at_end && !top->has_saved);
    // At the -d deadline, nobody has asked for the screen to go.
    if (top->screen && ended_by_itself && !top->view.has_exited) {
        top->view.row_limit = top->view.row_limit ?: PLAIN_ROWS;
        view_handle(&top->view, REQUEST_ALL_THREADS);
        queue_table(top);
    }
    screen_destroy(top->screen);
    top->screen = NULL;
    for (const char *line; (line = notes_take(top->said));)
        top->config.print(line);
    err = err ?: print_last_table(top, ended_by_itself);
    // The reader has had all that it wants, as in `pmp top | head`.
    if (err && err->code == EPIPE) {
        error_destroy(err);
        err = NULL;
    }
    return err ?: top->config.saves_at_end && !top->has_saved ? save(top) : NULL;
}

static void top_deinit(struct top *top)
{
    view_deinit(&top->view);
    recorder_destroy(top->recorder);
    notes_destroy(top->said);
    text_deinit(&top->message);
    text_deinit(&top->tables.unsent);
    close_fd(&top->signal_fd);
}

static struct recorder *create_recorder(const struct top_config *config,
                                        const struct selection *threads, struct notes *notes)
{
    struct recorder_config recording = config->recorder;
    recording.sampler.selection = threads;
    // As in a recording, these filters also match the kernel's frames.
    recording.sampler.wants_kernel_frames =
        config->selection->focus.len || config->selection->ignore.len;
    recording.keeps = LEDGER_KEEPS_ALL;
    recording.window_ns = VIEW_MOST_SECONDS * NS_PER_S;
    recording.is_offline = true;
    return recorder_create(recording, config->pids, notes);
}

static struct profile *read_recent(void *recorder, int seconds)
{
    CLEANUP(chunk_destroy_at_exit)
    struct chunk *recent = recorder_name_recent(recorder, seconds * NS_PER_S);
    struct profile *profile = recent->profile;
    recent->profile = NULL;
    return profile;
}

struct error *top_run(struct top_config config, struct notes *notes)
{
    // The threads view tells what each thread does now, so the other filters apply only later.
    struct selection threads = {.threads = config.selection->threads,
                                .tids = config.selection->tids};
    CLEANUP(text_deinit) struct text subject = {0};
    text_printf(&subject, "%s (pid %d)", config.name, config.pids->data[0]);
    if (config.pids->len > 1)
        text_printf(&subject, " and %zu more", config.pids->len - 1);

    CLEANUP(top_deinit)
    struct top top = {config, notes, signals_catch(), .tables.fd = STDOUT_FILENO,
                      .said = notes_create()};
    top.recorder = create_recorder(&config, &threads, notes);
    top.screen = screen_create(config.has_colour);
    top.view = (struct view){
        .read_recent = read_recent,
        .source = top.recorder,
        .selection = config.selection,
        .subject = subject.data,
        .row_limit = config.row_limit >= 0 ? config.row_limit
                     : top.screen          ? 0
                                           : PLAIN_ROWS,
    };
    view_init(&top.view);
    return watch_and_wind_up(&top);
}
