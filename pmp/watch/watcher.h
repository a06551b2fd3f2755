// pmp watch: looks through the last seconds of a recording once a second, and hands on each event.
#pragma once

#include "collapse/analysis/select.h"
#include "pmp/record/recorder.h"
#include "pmp/trace/runner.h"
#include "pmp/watch/deaths.h"
#include "pmp/watch/stall_news.h"

struct event {
    const struct stall *stall; // or NULL, and then the rest says what it is
    const char *kind, *sentence;
    int64_t length_ns; // until the end of the profile
};

// Events that were found together, and the seconds around them.
struct event_batch {
    VEC(struct event) events;
    struct profile *profile;
    int64_t origin_ns; // of that, from the start of the recording
};

// Set the members up to `tell`, and call watcher_start.
struct watcher {
    struct recorder *recorder;
    struct runner *runner; // or NULL
    const struct selection *selection;
    struct notes *notes;
    int64_t over_ns;
    void *context;
    void (*tell)(void *context, const struct event_batch *batch);

    struct deaths deaths;
    struct stall_news news;
    int64_t next_look_ns;
    pid_t command; // that pmp has started, or 0
};

// How far back the recorder must keep samples.
int64_t watcher_window_ns(int64_t over_ns);

void watcher_start(struct watcher *watcher, const pid_list *pids, bool has_started_them);
void watcher_deinit(struct watcher *watcher);
// Call it ten times a second, and when `deaths.wake_fd` is readable.
void watcher_attend(struct watcher *watcher);
// Makes an event of the user's wish.
void watcher_save(struct watcher *watcher);
// Call it after recorder_finish. It ends the health checks.
void watcher_finish(struct watcher *watcher);
