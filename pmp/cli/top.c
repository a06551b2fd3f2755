#include "collapse/base/clock.h"
#include "pmp/cli/command.h"
#include "pmp/cli/live.h"
#include "pmp/cli/print.h"
#include "pmp/cli/top_save.h"
#include "pmp/live/backlog.h"
#include "pmp/live/screen.h"
#include "pmp/symbol/advice.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { PLAIN_ROWS = 10, POLL_MS = 100, SLICES_BEFORE_ADVICE = 3 };
static const int64_t first_screen_ns = 300 * NS_PER_MS, message_ns = 5 * NS_PER_S;

enum phase { SAMPLING, PAUSED, FINISHED };

struct top {
    const struct options *options;
    struct notes *notes;
    pid_t pid;
    struct proc_stat stat;
    int signal_fd;

    struct recorder *recorder;
    struct symbolizer *symbolizer;
    enum phase phase;
    int64_t next_cut_ns;
    struct history history;
    struct view view;
    bool has_advised, has_saved, must_draw, must_quit;

    struct backlog tables;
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
        print_message("%s", message);
        return;
    }
    show_message(top, message);
    notes_add(top->said, "%s", message);
}

static void queue_table(struct top *top)
{
    text_printf(&top->tables.text, "%s\n", text_str(&top->view.title));
    sheet_print(&top->view.sheet, &top->tables.text);
    text_printf(&top->tables.text, "\n");
}

// Returns whether any tick was taken since the last call.
static bool collect(struct top *top)
{
    bool has_ticks = false;
    for (struct harvest *harvest; (harvest = recorder_take(top->recorder));) {
        has_ticks |= harvest->counts.ticks > 0;
        history_add(&top->history, harvest,
                    recorder_name(top->recorder, top->symbolizer, harvest->profile));
        harvest_destroy(harvest);
    }
    view_refresh(&top->view);
    if (!top->has_advised && top->history.slices.len >= SLICES_BEFORE_ADVICE) {
        symbol_advise(top->view.recent, top->notes);
        top->has_advised = true;
    }
    top->must_draw = true;
    return has_ticks;
}

static void take_slice(struct top *top)
{
    recorder_cut(top->recorder);
    collect(top);
    top->next_cut_ns = (recorder_elapsed_ns(top->recorder) / NS_PER_S + 1) * NS_PER_S;
    // A reader that is behind misses tables.
    if (!top->screen && !top->tables.text.len)
        queue_table(top);
}

static void finish(struct top *top, bool wants_last_slice)
{
    if (top->phase == FINISHED)
        return;
    wants_last_slice &= top->phase == SAMPLING;
    top->phase = FINISHED;
    recorder_finish(top->recorder);
    if (wants_last_slice && collect(top) && !top->screen)
        queue_table(top);
}

// The screen outlives the process, so that its last seconds can be studied and saved.
static void end_recording(struct top *top)
{
    bool has_exited = top->history.has_exited = recorder_targets_are_gone(top->recorder);
    finish(top, true);
    if (has_exited && (top->screen || !top->options->quiet))
        say(top, "the process has exited");
    top->must_quit = !top->screen || !has_exited;
}

static struct error *save(struct top *top)
{
    CLEANUP(text_deinit) struct text outcome = {0};
    TRY(top_save(top->options, top->view.recent, top->stat.name, top->pid, top->notes, &outcome));
    top->has_saved = true;
    if (top->screen || !top->options->quiet)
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
static struct error *suspend(struct top *top, int number)
{
    TRY(let_go(top));
    if (top->screen)
        screen_release(top->screen);
    live_suspend(number);
    top->next_cut_ns = recorder_elapsed_ns(top->recorder) + first_screen_ns;
    return top->phase == SAMPLING ? recorder_resume(top->recorder) : NULL;
}

static struct error *obey_signal(struct top *top)
{
    int number = live_next_signal(top->signal_fd, 0).number;
    if (live_signal_suspends(number))
        return suspend(top, number);
    if (number == SIGUSR1)
        save_and_go_on(top);
    else if (number)
        top->must_quit = true;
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
        {top->tables.text.len ? STDOUT_FILENO : -1, POLLOUT, 0},
    };
    int64_t due_ms = (top->next_cut_ns - recorder_elapsed_ns(top->recorder)) / NS_PER_MS + 1;
    bool is_due_soon = top->phase == SAMPLING && due_ms < POLL_MS;
    poll(sources, ARRAY_LEN(sources), !is_due_soon ? POLL_MS : due_ms > 0 ? (int)due_ms : 0);
}

static struct error *watch(struct top *top)
{
    TRY(recorder_resume(top->recorder));
    top->history.start_unix_ns = recorder_start_unix_ns(top->recorder);
    top->next_cut_ns = top->screen ? first_screen_ns : NS_PER_S;
    while (!top->must_quit) {
        for (const char *line; (line = notes_take(top->notes));)
            say(top, line);
        if (top->screen)
            draw(top);
        TRY(backlog_flush(&top->tables));
        wait_for_anything(top);
        if (top->phase != FINISHED && recorder_is_over(top->recorder))
            end_recording(top);
        else if (top->phase == SAMPLING && recorder_elapsed_ns(top->recorder) >= top->next_cut_ns)
            take_slice(top);
        TRY(obey_signal(top));
        if (top->screen)
            TRY(obey_keys(top));
    }
    return NULL;
}

// After a signal pmp does not wait for its reader, and another signal ends the wait.
static struct error *print_last_table(struct top *top, bool may_wait)
{
    TRY(backlog_flush(&top->tables));
    while (may_wait && top->tables.text.len && !live_next_signal(top->signal_fd, POLL_MS).number)
        TRY(backlog_flush(&top->tables));
    return NULL;
}

static struct error *watch_and_wind_up(struct top *top)
{
    struct error *err = watch(top);
    bool ended_by_itself = top->phase == FINISHED;
    finish(top, top->options->outputs.len && !top->has_saved);
    // At the -d deadline, nobody has asked for the screen to go.
    if (top->screen && ended_by_itself && !top->history.has_exited) {
        top->view.row_limit = top->view.row_limit ?: PLAIN_ROWS;
        view_handle(&top->view, REQUEST_ALL_THREADS);
        queue_table(top);
    }
    screen_destroy(top->screen);
    top->screen = NULL;
    print_notes(top->said);
    err = err ?: print_last_table(top, ended_by_itself);
    // The reader has had all that it wants, as in `pmp top | head`.
    if (err && err->code == EPIPE) {
        error_destroy(err);
        err = NULL;
    }
    return err ?: top->options->outputs.len && !top->has_saved ? save(top) : NULL;
}

static void top_deinit(struct top *top)
{
    view_deinit(&top->view);
    history_deinit(&top->history);
    symbolizer_destroy(top->symbolizer);
    recorder_destroy(top->recorder);
    notes_destroy(top->said);
    text_deinit(&top->message);
    text_deinit(&top->tables.text);
    close_fd(&top->signal_fd);
}

static void create_recorder(struct top *top, const pid_list *pids, const struct selection *threads)
{
    struct recorder_config config = live_config(top->options);
    config.ledger.selection = threads;
    config.ledger.keeps_times = config.ledger.keeps_pids = config.ledger.keeps_tids = true;
    // As in a recording, these filters also match the kernel's frames.
    const struct selection *chosen = &top->options->selection;
    config.wants_kernel_frames = chosen->focus.len || chosen->ignore.len;
    top->recorder = recorder_create(config, pids, top->notes);
    struct symbolizer_config naming = recorder_symbolizer_config(top->recorder);
    naming.offline = true;
    top->symbolizer = symbolizer_create(naming, top->notes);
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)status;
    if (options->operands.len)
        return error_usage("unexpected '%s'; name a process with -p", options->operands.data[0]);
    if (options->duration_ns == 0)
        return error_usage("-d must be above 0; for a single look there is pmp dump -d 0");
    CLEANUP(vec_deinit) pid_list pids = {0};
    TRY(live_find_targets(options, notes, &pids));
    TRY(top_save_check(options));

    // The threads view tells what each thread does now, so the other filters apply only later.
    struct selection threads = {.threads = options->selection.threads,
                                .tids = options->selection.tids};
    CLEANUP(top_deinit)
    struct top top = {options,
                      notes,
                      pids.data[0],
                      {.name = "process"},
                      live_catch_signals(),
                      .said = notes_create()};
    proc_read_stat(top.pid, &top.stat);
    CLEANUP(text_deinit) struct text subject = {0};
    text_printf(&subject, "%s (pid %d)", top.stat.name, top.pid);
    if (pids.len > 1)
        text_printf(&subject, " and %zu more", pids.len - 1);
    create_recorder(&top, &pids, &threads);
    top.screen = screen_create(print_wants_colour(STDOUT_FILENO));
    top.view = (struct view){&top.history, &options->selection, subject.data,
                             .row_limit = options->limit >= 0 ? options->limit
                                          : top.screen        ? 0
                                                              : PLAIN_ROWS};
    view_init(&top.view);
    return watch_and_wind_up(&top);
}

const struct command top_command = {
    .name = "top",
    .bit = FOR_TOP,
    .summary = "live table of the hottest functions",
    .usage = "[OPTIONS] -p PID",
    .examples = "  pmp top -p 812                       press ? for the keys, q to quit\n"
                "  pmp top -p nginx -o spike.json       w saves the last seconds there\n"
                "  pmp top -p 812 -n 5 -d 1m > top.log  a plain table each second\n",
    .run = run,
};
