// Where the user is in `pmp top`, and what each request does to that. It knows no terminal.
#pragma once

#include "collapse/analysis/select.h"
#include "pmp/top/tables.h"

enum { VIEW_MOST_SECONDS = 60 };

enum request {
    REQUEST_NONE,
    REQUEST_UP,
    REQUEST_DOWN,
    REQUEST_PAGE_UP,
    REQUEST_PAGE_DOWN,
    REQUEST_FIRST,
    REQUEST_LAST,
    REQUEST_OTHER_SECTION,
    REQUEST_ENTER,
    REQUEST_BACK,
    REQUEST_SORT,
    REQUEST_OTHER_PART,
    REQUEST_THREADS,
    REQUEST_ALL_THREADS,
    REQUEST_LONGER,
    REQUEST_SHORTER,
    REQUEST_HELP,
    // For the view's owner to carry out.
    REQUEST_PAUSE,
    REQUEST_SAVE,
    REQUEST_QUIT,
};

enum page_kind { PAGE_FUNCTIONS, PAGE_CALLS, PAGE_THREADS, PAGE_HELP };

struct page {
    enum page_kind kind;
    int64_t tid;            // the picked thread, or 0 for all
    char *function;         // of PAGE_CALLS
    enum activity activity; // of PAGE_CALLS
    size_t section, row;    // the cursor
    // Once it has been moved, the cursor stays with its function or thread as the rows reorder.
    char *followed_name;
    int64_t followed_tid;
};

struct view {
    // Set these, and leave the rest zero, before view_init.
    struct profile *(*read_recent)(void *source, int seconds); // gives a new profile
    void *source;
    const struct selection *selection;
    const char *subject; // "nginx (pid 812)"
    size_t row_limit;    // for each section; 0 for none

    // The owner sets these as the recording goes on.
    bool has_samples; // its first chunk has been cut
    bool has_exited;  // its processes are gone

    int seconds;
    struct function_order function_order;
    enum thread_order thread_order;
    VEC(struct page) pages; // the last is shown, and going back uncovers the one before
    size_t page_rows;       // how far a page key moves; whoever draws the sheet sets it

    struct profile *recent; // the last `seconds`, with all their samples
    struct text title;
    struct sheet sheet;
};

void view_init(struct view *view);
void view_deinit(struct view *view);
// Call it when the recording has grown.
void view_refresh(struct view *view);
void view_handle(struct view *view, enum request request);
