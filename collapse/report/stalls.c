// pmp report --stalls: each stall as a sentence, with the stacks of its threads and its holder.
#include "collapse/analysis/label.h"
#include "collapse/analysis/plumbing.h"
#include "collapse/base/clock.h"
#include "collapse/report/stall_words.h"
#include "collapse/report/table.h"

static void print_stack(struct table *table, const struct profile *profile, const char *heading,
                        stack_id stack)
{
    enum { MOST_FRAMES = 8 };
    stack_id outside =
        stack_in_bare_library(profile, stack) ?: stack_outside_plumbing(profile, stack);
    // Of the plumbing, only the call into it is shown.
    while (stack != outside && profile_parent(profile, stack) != outside)
        stack = profile_parent(profile, stack);
    CLEANUP(text_deinit) struct text name = {0};
    for (int shown = 0; stack && shown <= MOST_FRAMES; stack = profile_parent(profile, stack)) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (shown && frame_is_plumbing(frame) && !frame->is_language)
            continue;
        text_clear(&name);
        text_printf(&name, "%s", shown < MOST_FRAMES ? profile_text(profile, frame->name) : "...");
        if (frame->line && frame->file && shown < MOST_FRAMES)
            label_append_line(&name, profile_text(profile, frame->file), frame->line);
        table_put(table, INK_DIM, "    %-8s", shown++ ? "" : heading);
        table_end_with(table, frame_is_plumbing(frame) ? INK_DIM : INK_PLAIN, name.data, NULL);
    }
}

static void print_stall(struct table *table, const struct profile *profile,
                        const struct stall *stall)
{
    CLEANUP(text_deinit) struct text line = {0};
    if (profile->info.start_unix_ns)
        text_printf(&line, "%s  ", time_of_day(profile->info.start_unix_ns + stall->start_ns).text);
    stall_describe_length(&line, stall);
    text_printf(&line, "  ");
    stall_describe(&line, profile, stall);
    table_end_line(table);
    table_put(table, INK_BOLD, "%s", line.data);
    table_end_line(table);
    table_put(table, INK_DIM, "    --time %.3fs..%.3fs", (double)stall->start_ns / NS_PER_S,
              (double)stall->end_ns / NS_PER_S);
    table_end_line(table);
    print_stack(table, profile, "in", stall->stack.whole);
    print_stack(table, profile, "holder", stall->holder.stack.whole);
}

static int compare_lengths(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)b, *(const int64_t *)a);
}

// Where not all fit, the longest are shown, and still in order of time.
static void choose_longest(const stall_list *stalls, size_t count, stall_list *chosen)
{
    CLEANUP(vec_deinit) VEC(int64_t) lengths = {0};
    vec_each(stall, stalls)
        vec_push(&lengths, stall->end_ns - stall->start_ns);
    if (!lengths.len || !count)
        return;
    vec_sort(&lengths, compare_lengths);
    size_t ties = 0;
    while (ties < count && lengths.data[count - 1 - ties] == lengths.data[count - 1])
        ties++;
    vec_each(stall, stalls) {
        int order = COMPARE(stall->end_ns - stall->start_ns, lengths.data[count - 1]);
        if (order > 0 || (order == 0 && ties))
            vec_push(chosen, *stall);
        ties -= order == 0 && ties;
    }
}

void report_stalls(const struct profile *profile, const stall_list *stalls, int64_t over_ns,
                   struct report_style style)
{
    CLEANUP(vec_deinit) stall_list shown = {0};
    choose_longest(stalls, report_row_count(style, stalls->len), &shown);
    if (style.json) {
        struct json_writer json = {.out = style.out};
        json_begin_object(&json, NULL);
        json_begin_array(&json, "stalls");
        vec_each(stall, &shown) {
            json_begin_object(&json, NULL);
            stall_put_members(&json, profile, stall, 0);
            json_end_object(&json);
        }
        json_end_array(&json);
        return report_json_end(&json);
    }
    struct table table = {.style = style};
    if (stalls->len)
        table_put(&table, INK_BOLD, "%zu stall%s", stalls->len, plural(stalls->len));
    else
        table_put(&table, INK_BOLD, "No stall");
    table_put(&table, INK_PLAIN, " of %g s or more in %.1f s%s", (double)over_ns / NS_PER_S,
              (double)profile->info.duration_ns / NS_PER_S,
              stalls->len && profile->info.start_unix_ns ? "; times of day are UTC" : "");
    table_end_line(&table);
    vec_each(stall, &shown)
        print_stall(&table, profile, stall);
    table_put_rest(&table, shown.len, stalls->len);
}
