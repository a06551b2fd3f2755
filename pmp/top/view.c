#include "pmp/top/view.h"

#include "collapse/base/clock.h"

#include <inttypes.h>
#include <string.h>

enum { DEFAULT_SECONDS = 10, MOST_PAGES = 256 };

static struct sheet table_of_keys(void)
{
    static const char *const keys[][2] = {
        {"Up Down j k", "move; also PgUp, PgDn, Home and End"},
        {"Tab", "jump to the other table"},
        {"Enter Right", "a function's callers and callees; a thread's functions"},
        {"Esc Left", "go back"},
        {"t", "the threads, with what each does now"},
        {"a", "the functions of all threads again"},
        {"s", "sort by the next column; * marks the one in use"},
        {"c", "rank running functions by time queued for a CPU, or on one"},
        {"+ -", "look back over more or fewer seconds, from 1 to 60"},
        {"p Space", "pause, and let go of the process"},
        {"w", "save these seconds as a profile"},
        {"q", "quit"},
    };
    struct sheet sheet = {.sections[0] = {.heading = "KEY           ", .name_heading = "ACTION"}};
    text_printf(&sheet.sections[0].title, "Keys");
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        vec_push(&sheet.sections[0].rows, (struct row){.cells = mem_printf("%-14s", keys[i][0]),
                                                       .name = mem_strdup(keys[i][1])});
    return sheet;
}

static struct sheet sheet_of(const struct view *view, const struct page *page)
{
    if (page->kind == PAGE_HELP)
        return table_of_keys();
    if (page->kind == PAGE_THREADS)
        return table_of_threads(view->recent, view->thread_order, view->has_exited);

    struct selection selection = *view->selection;
    int64_t tid = page->tid;
    if (tid) {
        selection.tids.data = &tid;
        selection.tids.len = 1;
        selection.threads.len = 0; // either would keep a thread
    }
    CLEANUP(profile_destroy_at_exit)
    struct profile *chosen =
        selection_keeps_all(&selection) ? NULL : profile_select(view->recent, &selection);
    const struct profile *profile = chosen ?: view->recent;
    return page->kind == PAGE_CALLS
               ? table_of_calls(profile, page->activity, page->function, view->function_order)
               : table_of_functions(profile, view->function_order);
}

static void write_title(struct view *view, const struct page *page)
{
    const struct profile *recent = view->recent;
    const struct profile_info *info = &recent->info;
    struct text *title = &view->title;
    text_clear(title);
    text_append_clean(title, view->subject, strlen(view->subject));
    if (page->tid) {
        string_id name = 0;
        vec_each(thread, &recent->threads)
            name = thread->key.tid == page->tid ? thread->key.name : name;
        text_printf(title, ", %s %" PRId64 "%s%s", profile_thread_noun(recent), page->tid,
                    name ? " " : "", profile_text(recent, name));
    }
    if (!view->has_samples) {
        text_printf(title, ": sampling...");
        return;
    }
    text_printf(title, ": last %.1f s, %" PRIu64 " tick%s", (double)info->duration_ns / NS_PER_S,
                info->ticks, plural(info->ticks));
    if (info->missed_ticks)
        text_printf(title, ", %" PRIu64 " missed", info->missed_ticks);
    if (info->lost)
        text_printf(title, ", %" PRIu64 " sample%s lost", info->lost, plural(info->lost));
}

static void place_cursor(const struct sheet *sheet, struct page *page)
{
    if (!sheet->sections[page->section].rows.len && sheet->sections[!page->section].rows.len) {
        page->section = !page->section;
        page->row = 0;
    }
    const struct section *section = &sheet->sections[page->section];
    if (page->row >= section->rows.len)
        page->row = section->rows.len ? section->rows.len - 1 : 0;
    vec_each(row, &section->rows)
        if (row->tid ? row->tid == page->followed_tid
                     : page->followed_name && strcmp(row->name, page->followed_name) == 0)
            page->row = row - section->rows.data;
}

static void rebuild(struct view *view)
{
    struct page *page = vec_last(&view->pages);
    sheet_deinit(&view->sheet);
    view->sheet = sheet_of(view, page);
    if (view->row_limit && page->kind != PAGE_HELP)
        for (size_t i = 0; i < ARRAY_LEN(view->sheet.sections); i++)
            section_truncate(&view->sheet.sections[i], view->row_limit);
    if (!page->followed_name)
        page->section = page->row = 0;
    place_cursor(&view->sheet, page);
    write_title(view, page);
}

void view_refresh(struct view *view)
{
    profile_destroy(view->recent);
    view->recent = view->read_recent(view->source, view->seconds);
    rebuild(view);
}

static void keep_pages(struct view *view, size_t count)
{
    for (; view->pages.len > count; view->pages.len--) {
        free(vec_last(&view->pages)->function);
        free(vec_last(&view->pages)->followed_name);
    }
}

void view_init(struct view *view)
{
    view->seconds = DEFAULT_SECONDS;
    vec_push(&view->pages, (struct page){.kind = PAGE_FUNCTIONS});
    view_refresh(view);
}

void view_deinit(struct view *view)
{
    keep_pages(view, 0);
    vec_deinit(&view->pages);
    profile_destroy(view->recent);
    text_deinit(&view->title);
    sheet_deinit(&view->sheet);
}

static const struct row *follow_cursor(struct view *view)
{
    struct page *page = vec_last(&view->pages);
    const struct section *section = &view->sheet.sections[page->section];
    if (!section->rows.len)
        return NULL;
    const struct row *row = &section->rows.data[page->row];
    free(page->followed_name);
    page->followed_name = mem_strdup(row->name);
    page->followed_tid = row->tid;
    return row;
}

// A step past the end of one section goes on in the other.
static void move(struct view *view, bool down, size_t distance)
{
    struct page *page = vec_last(&view->pages);
    size_t count = view->sheet.sections[page->section].rows.len;
    size_t other_count = view->sheet.sections[!page->section].rows.len;
    if (!count)
        return;
    size_t room = down ? count - 1 - page->row : page->row;
    if (!room && distance == 1 && other_count && page->section != down) {
        page->section = down;
        page->row = down ? 0 : other_count - 1;
    } else {
        distance = distance < room ? distance : room;
        page->row = down ? page->row + distance : page->row - distance;
    }
    follow_cursor(view);
}

static void switch_section(struct view *view)
{
    struct page *page = vec_last(&view->pages);
    if (!view->sheet.sections[!page->section].rows.len)
        return;
    page->section = !page->section;
    page->row = 0;
    follow_cursor(view);
}

static void enter(struct view *view)
{
    const struct row *row = follow_cursor(view);
    const struct page *page = vec_last(&view->pages);
    if (!row || page->kind == PAGE_HELP || view->pages.len == MOST_PAGES)
        return;
    struct page next = {.kind = PAGE_FUNCTIONS, .tid = row->tid};
    if (page->kind != PAGE_THREADS)
        next = (struct page){
            .kind = PAGE_CALLS,
            .tid = page->tid,
            .function = mem_strdup(row->name),
            .activity = page->kind == PAGE_CALLS ? page->activity : (enum activity)page->section,
        };
    vec_push(&view->pages, next);
}

// Shows such a page, going back to it if it is open already; or leaves it, if it is shown.
static void toggle(struct view *view, enum page_kind kind)
{
    for (size_t i = 1; i < view->pages.len; i++) {
        if (view->pages.data[i].kind == kind) {
            keep_pages(view, i + 1 < view->pages.len ? i + 1 : i);
            return;
        }
    }
    vec_push(&view->pages, (struct page){.kind = kind});
}

static void sort_by_next(struct view *view)
{
    struct page *page = vec_last(&view->pages);
    if (page->kind == PAGE_THREADS)
        view->thread_order = (view->thread_order + 1) % THREAD_ORDER_COUNT;
    else if (page->kind != PAGE_HELP)
        view->function_order.by_total = !view->function_order.by_total;
}

static void change_span(struct view *view, bool longer)
{
    static const int spans[] = {1, 2, 5, DEFAULT_SECONDS, 30, VIEW_MOST_SECONDS};
    size_t at = 0;
    while (spans[at] != view->seconds)
        at++;
    view->seconds = spans[longer ? at + (at + 1 < ARRAY_LEN(spans)) : at - (at > 0)];
    view_refresh(view);
}

void view_handle(struct view *view, enum request request)
{
    switch (request) {
    case REQUEST_UP:
    case REQUEST_DOWN:
        move(view, request == REQUEST_DOWN, 1);
        return;
    case REQUEST_PAGE_UP:
    case REQUEST_PAGE_DOWN:
        move(view, request == REQUEST_PAGE_DOWN, view->page_rows ?: 1);
        return;
    case REQUEST_FIRST:
    case REQUEST_LAST:
        move(view, request == REQUEST_LAST, SIZE_MAX);
        return;
    case REQUEST_OTHER_SECTION:
        switch_section(view);
        return;
    case REQUEST_LONGER:
    case REQUEST_SHORTER:
        change_span(view, request == REQUEST_LONGER);
        return;
    case REQUEST_ENTER:
        enter(view);
        break;
    case REQUEST_BACK:
        keep_pages(view, view->pages.len - 1 ?: 1);
        break;
    case REQUEST_SORT:
        sort_by_next(view);
        break;
    case REQUEST_OTHER_PART:
        view->function_order.by_queued = !view->function_order.by_queued;
        break;
    case REQUEST_THREADS:
    case REQUEST_HELP:
        toggle(view, request == REQUEST_HELP ? PAGE_HELP : PAGE_THREADS);
        break;
    case REQUEST_ALL_THREADS:
        keep_pages(view, 1);
        break;
    case REQUEST_NONE:
    case REQUEST_PAUSE:
    case REQUEST_SAVE:
    case REQUEST_QUIT:
        return;
    }
    rebuild(view);
}
