// pmp report: the hottest functions by self and by total.
#include "collapse/analysis/breakdown.h"
#include "collapse/analysis/label.h"
#include "collapse/report/table.h"

static char *remark_on(const struct profile *profile, const struct section *section,
                       string_id function)
{
    uint32_t id = int_map_get(&section->waits_in, function);
    if (!id || !section->is_of_holders)
        return id ? mem_printf("(in %s)", profile_text(profile, id)) : NULL;
    CLEANUP(free_ptr) char *lock = awaited_name(profile, &profile->awaited.data[id]);
    return mem_printf("(holding %s)", lock);
}

static void print_rows(struct table *table, const struct profile *profile,
                       const struct section *section, const char *order, size_t count)
{
    // Samples need not have a frame, as with a JVM's own threads in a thread dump.
    if (!count)
        return;
    table_end_line(table);
    table_put_weight_heading(table, "self");
    table_put_weight_heading(table, "total");
    table_put_id(table, NULL);
    table_put(table, INK_DIM, "function, by %s", order);
    table_end_line(table);
    size_t shown = report_row_count(table->style, count);
    for (size_t i = 0; i < shown; i++) {
        const struct function_total *function = &section->totals.functions.data[i];
        CLEANUP(free_ptr) char *remark = remark_on(profile, section, function->name_id);
        table_put_weight(table, function->self, section->totals.weight);
        table_put_weight(table, function->total, section->totals.weight);
        table_put_id(table, function->name);
        table_end_with(table, INK_PLAIN, function->name, remark);
    }
    table_put_rest(table, shown, count);
}

static void print_title(struct table *table, const struct section *section, weight_t weight)
{
    table_end_line(table);
    table_put(table, INK_BOLD, "%s: ", section->title);
    table_put_amount(table, INK_BOLD, section->totals.weight);
    table_put(table, INK_PLAIN, " (%.1Lf%%)%s", 100 * section->totals.weight / weight,
              section->waits_in.count ? ", charged to the first caller outside libc" : "");
    table_end_line(table);
}

static void print_tables(struct table *table, const struct profile *profile,
                         struct section *section)
{
    size_t with_self = 0;
    vec_each(function, &section->totals.functions)
        with_self += function->self > 0;
    print_rows(table, profile, section, "self", with_self);
    totals_sort_by_total(&section->totals);
    print_rows(table, profile, section, "total", section->totals.functions.len);
}

static void print_parts(struct table *table, const struct profile *profile, weight_t weight)
{
    CLEANUP(sections_deinit) section_list parts = sections_of_parts(profile);
    vec_each(part, &parts) {
        print_title(table, part, weight);
        print_tables(table, profile, part);
    }
}

static void print_holders(struct table *table, const struct profile *profile, weight_t weight)
{
    CLEANUP(sections_deinit) section_list sections = sections_of_holders(profile);
    vec_each(section, &sections) {
        table_end_line(table);
        table_put(table, INK_BOLD, "%s: ", section->title);
        table_put_amount(table, INK_BOLD, section->totals.weight);
        table_put(table, INK_PLAIN, " (%.1Lf%%) in locks, charged to what the holder did",
                  100 * section->totals.weight / weight);
        table_end_line(table);
        print_tables(table, profile, section);
    }
}

static void print_sections(struct table *table, const struct profile *profile, weight_t weight)
{
    print_holders(table, profile, weight);
    CLEANUP(sections_deinit) section_list sections = sections_of(profile);
    vec_each(section, &sections) {
        if (section->title)
            print_title(table, section, weight);
        if (section->has_parts)
            print_parts(table, profile, weight);
        else
            print_tables(table, profile, section);
    }
}

static void print_heading(struct table *table, const struct profile *profile, weight_t weight)
{
    // A thread that was renamed is still one thread.
    CLEANUP(int_map_deinit) struct int_map seen = {0};
    vec_each(thread, &profile->threads)
        if (thread->runs.len && (thread->key.tid || thread->key.name))
            int_map_set(&seen, thread->key.tid ? thread_identity(thread->key) : thread->key.name,
                        true);
    size_t threads = seen.count;
    table_put_amount(table, INK_BOLD, weight);
    if (threads)
        table_put(table, INK_PLAIN, " from %zu %s%s", threads, profile_thread_noun(profile),
                  plural(threads));
    if (profile->info.command) {
        table_put(table, INK_PLAIN, " of ");
        table_end_with_command(table, profile_text(profile, profile->info.command));
    } else {
        table_end_line(table);
    }
}

static void print_report(const struct profile *profile, const group_list *groups,
                         struct report_style style)
{
    weight_t weight = profile_total(profile);
    struct table table = table_for(profile, weight, style);
    print_heading(&table, profile, weight);
    if (!groups->len)
        print_sections(&table, profile, weight);
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, NULL);
    vec_each(group, groups) {
        CLEANUP(profile_destroy_at_exit) struct profile *part = group_profile(&copier, group);
        table_end_line(&table);
        table_put(&table, INK_BOLD, "== %s: ", group->title);
        table_put_amount(&table, INK_BOLD, group->weight);
        table_put(&table, INK_PLAIN, " (%.1Lf%%)", 100 * group->weight / weight);
        if (group->threads.len > 1)
            table_put(&table, INK_PLAIN, " from %zu %ss", group->threads.len,
                      profile_thread_noun(profile));
        table_end_line(&table);
        print_sections(&table, part, group->weight);
    }
}

// Leaves its object open.
static void begin_section(struct json_writer *json, const struct section *section,
                          struct report_style style)
{
    json_begin_object(json, section->name);
    json_put_number(json, "samples", section->totals.weight);
    report_json_functions(json, "functions", &section->totals,
                          report_row_count(style, section->totals.functions.len));
}

// They lie inside "running", so that the members of "states" still add up to the whole.
static void put_parts(struct json_writer *json, const struct profile *profile,
                      struct report_style style)
{
    CLEANUP(sections_deinit) section_list parts = sections_of_parts(profile);
    json_begin_object(json, "parts");
    vec_each(part, &parts) {
        begin_section(json, part, style);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_functions(struct json_writer *json, const struct profile *profile,
                          struct report_style style)
{
    CLEANUP(free_ptr) weight_t *weights = stack_weights(profile, 0);
    CLEANUP(totals_deinit) struct totals totals = totals_compute(profile, weights);
    report_json_functions(json, "functions", &totals,
                          report_row_count(style, totals.functions.len));
    CLEANUP(sections_deinit) section_list holders = sections_of_holders(profile);
    vec_each(section, &holders) {
        begin_section(json, section, style);
        json_end_object(json);
    }
    if (!holders.len)
        json_put_null(json, "holders");
    if (!profile->info.has_states) {
        json_put_null(json, "states");
        return;
    }
    CLEANUP(sections_deinit) section_list sections = sections_of(profile);
    json_begin_object(json, "states");
    vec_each(section, &sections) {
        begin_section(json, section, style);
        if (section->has_parts)
            put_parts(json, profile, style);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_report(const struct profile *profile, const group_list *groups,
                       struct report_style style)
{
    struct json_writer json = report_json_begin(profile, profile_total(profile), style.out);
    put_functions(&json, profile, style);
    json_begin_array(&json, "groups");
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, NULL);
    vec_each(group, groups) {
        CLEANUP(profile_destroy_at_exit) struct profile *part = group_profile(&copier, group);
        json_begin_object(&json, NULL);
        json_put_string(&json, "name", group->title);
        json_put_number(&json, "samples", group->weight);
        put_functions(&json, part, style);
        json_end_object(&json);
    }
    json_end_array(&json);
    report_json_end(&json);
}

void report_functions(const struct profile *profile, unsigned labels, struct report_style style)
{
    // Threads and states get tables of their own, so they need no frames.
    unsigned in_frames = labels & ~(group_labels(labels) | LABEL_STATE | LABEL_NO_DEFAULT);
    CLEANUP(profile_destroy_at_exit)
    struct profile *labelled = in_frames ? profile_label(profile, in_frames) : NULL;
    profile = labelled ?: profile;
    CLEANUP(groups_deinit) group_list groups = groups_of(profile, labels);
    (style.json ? put_report : print_report)(profile, &groups, style);
}
