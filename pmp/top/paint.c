#include "pmp/top/paint.h"

#include "collapse/base/short_name.h"

#include <curses.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

enum { PAIR_TITLE = 1, PAIR_STATE };
enum { SECTION_HEAD_LINES = 2, FEWEST_LINES_FOR_BOTH = 9, FEWEST_COLUMNS_FOR_PARTS = 60 };

void painter_init(struct painter *painter, bool wants_colour)
{
    *painter = (struct painter){
        .has_colour =
            wants_colour && has_colors() && start_color() == OK && use_default_colors() == OK,
    };
    if (painter->has_colour) {
        init_pair(PAIR_TITLE, COLOR_CYAN, -1);
        init_pair(PAIR_STATE, COLOR_YELLOW, -1);
    }
}

static attr_t tint(const struct painter *painter, int pair)
{
    return painter->has_colour ? COLOR_PAIR(pair) : A_NORMAL;
}

struct pen {
    int line, column;
};

// Writes as much as fits on the line. What the locale cannot show becomes a question mark.
static void put(struct pen *pen, attr_t style, const char *text)
{
    attrset(style);
    move(pen->line, pen->column);
    while (*text && pen->column < COLS) {
        int bytes = 1;
        while ((text[bytes] & 0xc0) == 0x80)
            bytes++;
        wchar_t wide;
        bool is_whole = mbrtowc(&wide, text, bytes, &(mbstate_t){0}) == (size_t)bytes;
        int width = is_whole ? wcwidth(wide) : -1;
        pen->column += width < 0 ? 1 : width;
        if (pen->column <= COLS)
            addnstr(width < 0 ? "?" : text, width < 0 ? 1 : bytes);
        text += bytes;
    }
}

static void pad(struct pen *pen, attr_t style)
{
    while (pen->column < COLS)
        put(pen, style, " ");
}

static void paint_row(int line, const struct row *row, bool has_cursor, bool shows_parts)
{
    enum { LEAST_ROOM = 16 };
    struct pen pen = {line, 0};
    attr_t style = has_cursor ? A_REVERSE : A_NORMAL;
    put(&pen, style, row->cells);
    CLEANUP(free_ptr) char *parts = mem_printf("%6.2f  %7.2f  ", row->cpu, row->queued);
    put(&pen, style, shows_parts ? parts : "");
    CLEANUP(free_ptr) char *name = short_name(row->name, MAX(COLS - pen.column, LEAST_ROOM), "...");
    put(&pen, style, name);
    CLEANUP(free_ptr) char *remark = mem_printf("  (%s)", text_str(&row->remark));
    put(&pen, has_cursor ? style : A_DIM, row->remark.len ? remark : "");
    if (has_cursor)
        pad(&pen, style);
}

static size_t scroll_to(size_t first, size_t cursor, size_t room, size_t count)
{
    if (first + room > count)
        first = count > room ? count - room : 0;
    return cursor < first ? cursor : cursor >= first + room ? cursor + 1 - room : first;
}

// In a low window the title goes first, then the heading.
static void paint_section(struct painter *painter, struct view *view, size_t index, int line,
                          int height)
{
    const struct section *section = &view->sheet.sections[index];
    const struct page *page = vec_last(&view->pages);
    bool has_cursor = page->section == index;
    size_t count = section->rows.len;
    int head_lines = !count ? 1 : height > SECTION_HEAD_LINES ? SECTION_HEAD_LINES : height - 1;
    size_t room = height - head_lines;
    size_t first = painter->first_rows[index] =
        has_cursor && count ? scroll_to(painter->first_rows[index], page->row, room, count) : 0;
    size_t end = first + room < count ? first + room : count;
    if (has_cursor)
        view->page_rows = room;

    if (!count || head_lines == SECTION_HEAD_LINES) {
        struct pen pen = {line++, 0};
        put(&pen, A_BOLD | tint(painter, PAIR_TITLE), text_str(&section->title));
        CLEANUP(free_ptr) char *range = mem_printf("  (%zu-%zu of %zu)", first + 1, end, count);
        put(&pen, A_DIM, !count ? "  (none)" : count > room ? range : "");
    }
    bool shows_parts = section->parts_heading && COLS >= FEWEST_COLUMNS_FOR_PARTS;
    if (count && head_lines) {
        struct pen pen = {line++, 0};
        put(&pen, A_BOLD, section->heading);
        put(&pen, A_BOLD, shows_parts ? section->parts_heading : "");
        put(&pen, A_BOLD, section->name_heading);
    }
    for (size_t i = first; i < end; i++)
        paint_row(line++, &section->rows.data[i], has_cursor && i == page->row, shows_parts);
}

static int lines_wanted(const struct section *section)
{
    return section->rows.len ? SECTION_HEAD_LINES + (int)section->rows.len : 1;
}

// Each section gets half, and whatever the other has no use for.
static void paint_sheet(struct painter *painter, struct view *view, int line, int height)
{
    const struct section *sections = view->sheet.sections;
    if (!sections[1].heading || height < FEWEST_LINES_FOR_BOTH) {
        paint_section(painter, view, vec_last(&view->pages)->section, line, height);
        return;
    }
    int shared = height - 1, upper = (shared + 1) / 2;
    if (upper < shared - lines_wanted(&sections[1]))
        upper = shared - lines_wanted(&sections[1]);
    if (upper > lines_wanted(&sections[0]))
        upper = lines_wanted(&sections[0]);
    paint_section(painter, view, 0, line, upper);
    paint_section(painter, view, 1, line + upper + 1, shared - upper);
}

static void paint_hints(struct pen *pen, const struct view *view)
{
    const struct page *page = vec_last(&view->pages);
    bool lists_threads = page->kind == PAGE_THREADS;
    const char *const hints[][2] = {
        {"q", "quit"},
        {"?", "keys"},
        {"Esc", view->pages.len > 1 ? "back" : NULL},
        {"Enter", page->kind == PAGE_HELP ? NULL
                  : lists_threads         ? "pick"
                                          : "callers"},
        {"t", lists_threads ? NULL : "threads"},
        {"s", "sort"},
        {"p", "pause"},
        {"w", "save"},
        {"+-", "seconds"},
    };
    for (size_t i = 0; i < ARRAY_LEN(hints); i++) {
        if (!hints[i][1])
            continue;
        if (pen->column + (int)(strlen(hints[i][0]) + 1 + strlen(hints[i][1])) > COLS)
            return;
        put(pen, A_BOLD, hints[i][0]);
        put(pen, A_NORMAL, " ");
        put(pen, A_NORMAL, hints[i][1]);
        put(pen, A_NORMAL, "  ");
    }
}

void paint(struct painter *painter, struct view *view, const char *state, const char *message)
{
    int top = 0, bottom = LINES;
    attr_t alert = A_BOLD | tint(painter, PAIR_STATE);
    if (LINES >= 2) {
        struct pen pen = {top++, 0};
        put(&pen, alert | A_REVERSE, state);
        put(&pen, A_NORMAL, *state ? " " : "");
        put(&pen, A_BOLD, text_str(&view->title));
    }
    if (LINES >= 6 || (*message && LINES >= 3)) {
        struct pen pen = {--bottom, 0};
        if (*message)
            put(&pen, alert, message);
        else
            paint_hints(&pen, view);
    }
    top += LINES >= 16;
    if (view->has_samples || vec_last(&view->pages)->kind == PAGE_HELP)
        paint_sheet(painter, view, top, bottom - top);
}
