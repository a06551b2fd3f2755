#include "collapse/analysis/breakdown.h"

#include "collapse/analysis/label.h"
#include "collapse/analysis/plumbing.h"
#include "collapse/base/text.h"

#include <inttypes.h>
#include <string.h>

static uint64_t call_key(const struct profile *profile, stack_id callee)
{
    return (uint64_t)profile_leaf(profile, profile_parent(profile, callee))->name << 32 |
           profile_leaf(profile, callee)->name;
}

struct call_weights {
    struct int_map rows;
    VEC(weight_t) sums;
};

static weight_t *call_weight(struct call_weights *calls, uint64_t key)
{
    if (!int_map_get(&calls->rows, key)) {
        vec_push(&calls->sums, 0);
        int_map_set(&calls->rows, key, calls->sums.len);
    }
    return &calls->sums.data[int_map_get(&calls->rows, key) - 1];
}

// Moves the weight of each stack up to its caller outside the plumbing, a frame at a time.
static void charge_callers(const struct profile *profile, weight_t *weights,
                           struct int_map *waits_in)
{
    CLEANUP(free_ptr) stack_id *outside = stacks_outside_plumbing(profile);
    struct call_weights calls = {0};
    for (stack_id id = profile->stacks.len - 1; id > 0; id--) {
        if (outside[id] == id || !weights[id])
            continue;
        if (outside[id] == profile_parent(profile, id)) {
            uint64_t key = call_key(profile, id), caller = key >> 32;
            weight_t sum = *call_weight(&calls, key) += weights[id];
            if (sum > *call_weight(&calls, caller << 32 | int_map_get(waits_in, caller)))
                int_map_set(waits_in, caller, (uint32_t)key);
        }
        weights[profile_parent(profile, id)] += weights[id];
        weights[id] = 0;
    }
    int_map_deinit(&calls.rows);
    vec_deinit(&calls.sums);
}

// Takes over `weights`.
static void add_section(section_list *sections, const struct profile *profile,
                        struct section section, weight_t *weights, bool are_waits)
{
    if (are_waits)
        charge_callers(profile, weights, &section.waits_in);
    section.totals = totals_compute(profile, weights);
    free(weights);
    if (section.totals.weight > 0)
        vec_push(sections, section);
    else
        totals_deinit(&section.totals);
}

static void add_states(section_list *sections, const struct profile *profile, const char *name,
                       const char *title, unsigned states)
{
    struct section section = {.name = name,
                              .title = title,
                              .has_parts = states == STATES_RUNNING && profile->info.has_parts};
    add_section(sections, profile, section, stack_weights(profile, states),
                states == STATES_WAITING);
}

section_list sections_of(const struct profile *profile)
{
    section_list sections = {0};
    if (!profile->info.has_states) {
        add_states(&sections, profile, NULL, NULL, 0);
        return sections;
    }
    add_states(&sections, profile, "running", "Running", STATES_RUNNING);
    add_states(&sections, profile, "waiting", "Waiting", STATES_WAITING);
    add_states(&sections, profile, "unknown", "Unknown", STATES_UNKNOWN);
    return sections;
}

static void add_part(section_list *sections, const struct profile *profile, const char *title,
                     enum running_part part)
{
    struct section section = {.name = running_part_name(part), .title = title};
    // A thread that has just been woken is still in the call in which it slept.
    add_section(sections, profile, section, stack_weights_of_part(profile, part),
                part == PART_QUEUED);
}

section_list sections_of_parts(const struct profile *profile)
{
    section_list sections = {0};
    add_part(&sections, profile, "On a CPU", PART_CPU);
    add_part(&sections, profile, "On a CPU or queued, not known which", PART_UNKNOWN);
    add_part(&sections, profile, "Queued for a CPU", PART_QUEUED);
    return sections;
}

section_list sections_of_holders(const struct profile *profile)
{
    section_list sections = {0};
    if (!profile->info.has_holders)
        return sections;
    struct section section = {
        .name = "holders", .title = "Made others wait", .is_of_holders = true};
    CLEANUP(free_ptr) stack_id *outside = stacks_outside_plumbing(profile);
    weight_t *weights = mem_zeroed(profile->stacks.len, sizeof(*weights));
    struct call_weights locks = {0};
    vec_each(thread, &profile->threads) {
        vec_each(run, &thread->runs) {
            const struct awaited *awaited = run_awaited(profile, run);
            if (awaited->kind != AWAITS_LOCK || !awaited->holder_stack)
                continue;
            weights[outside[awaited->holder_stack]] += run->weight;
            string_id function = profile_leaf(profile, outside[awaited->holder_stack])->name;
            const struct awaited *most =
                &profile->awaited.data[int_map_get(&section.waits_in, function)];
            uint64_t key = (uint64_t)function << 32;
            weight_t sum = *call_weight(&locks, key | (awaited->object ?: awaited->noun)) +=
                run->weight;
            if (sum > *call_weight(&locks, key | (most->object ?: most->noun)))
                int_map_set(&section.waits_in, function, run->awaited);
        }
    }
    int_map_deinit(&locks.rows);
    vec_deinit(&locks.sums);
    add_section(&sections, profile, section, weights, false);
    if (!sections.len)
        int_map_deinit(&section.waits_in);
    return sections;
}

void sections_deinit(section_list *sections)
{
    vec_each(section, sections) {
        totals_deinit(&section->totals);
        int_map_deinit(&section->waits_in);
    }
    vec_deinit(sections);
}

unsigned group_labels(unsigned labels)
{
    return labels & (LABEL_PROCESS | LABEL_PID | LABEL_THREAD | LABEL_TID);
}

static void append_owner(struct text *title, const char *name, const char *id_kind, int64_t id,
                         bool show_id)
{
    text_printf(title, "%s%s", title->len ? " / " : "", *name ? name : "[unnamed]");
    if (id && (show_id || !*name))
        text_printf(title, " (%s %" PRId64 ")", id_kind, id);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: strcmp(a->title, b->title);
}

group_list groups_of(const struct profile *profile, unsigned labels)
{
    group_list groups = {0};
    CLEANUP(strings_deinit) struct strings titles = {0};
    CLEANUP(text_deinit) struct text title = {0};
    for (thread_id id = 0; group_labels(labels) && id < profile->threads.len; id++) {
        const struct thread *thread = &profile->threads.data[id];
        struct thread_key key = thread->key;
        if (!thread->runs.len)
            continue;
        text_clear(&title);
        if (labels & (LABEL_PROCESS | LABEL_PID))
            append_owner(&title, profile_text(profile, key.process_name), "pid", key.pid,
                         labels & LABEL_PID);
        if (labels & (LABEL_THREAD | LABEL_TID))
            append_owner(&title, profile_text(profile, key.name), thread_id_noun(key), key.tid,
                         labels & LABEL_TID);
        size_t index = strings_intern(&titles, title.data, title.len) - 1;
        if (index >= groups.len)
            vec_push(&groups, (struct group){.title = mem_strdup(title.data)});
        struct group *group = &groups.data[index];
        vec_push(&group->threads, id);
        vec_each(run, &thread->runs)
            group->weight += run->weight;
    }
    vec_sort(&groups, compare_groups);
    return groups;
}

void groups_deinit(group_list *groups)
{
    vec_each(group, groups) {
        free(group->title);
        vec_deinit(&group->threads);
    }
    vec_deinit(groups);
}

struct profile *group_profile(struct copier *copier, const struct group *group)
{
    copier_redirect(copier, profile_create());
    copier_info(copier);
    copier->to->info.has_times = false;
    vec_each(id, &group->threads) {
        const struct thread *thread = &copier->from->threads.data[*id];
        thread_id copy = copier_thread(copier, thread);
        vec_each(run, &thread->runs)
            profile_add_run(copier->to, copy, copier_run(copier, *run));
    }
    return copier->to;
}
