#include "collapse/analysis/select.h"

#include "collapse/base/text.h"
#include "collapse/profile/copier.h"

#include <string.h>

enum {
    MATCHES_FOCUS = 1,
    MATCHES_IGNORE = 2,
    MATCHES_HIDE = 4,
    MATCH_KNOWN = 8,
    HAS_LANGUAGE = 16
};

struct error *pattern_list_add(pattern_list *patterns, const char *expression)
{
    regex_t pattern;
    int code = regcomp(&pattern, expression, REG_EXTENDED | REG_NOSUB);
    if (code) {
        char reason[128];
        regerror(code, &pattern, reason, sizeof(reason));
        return error_usage("'%s' is not a regular expression: %s", expression, reason);
    }
    vec_push(patterns, pattern);
    return NULL;
}

bool pattern_list_matches(const pattern_list *patterns, const char *text)
{
    vec_each(pattern, patterns)
        if (regexec(pattern, text, 0, NULL, 0) == 0)
            return true;
    return false;
}

void selection_deinit(struct selection *selection)
{
    pattern_list *lists[] = {&selection->threads, &selection->focus, &selection->ignore,
                             &selection->hide};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        vec_each(pattern, lists[i])
            regfree(pattern);
        vec_deinit(lists[i]);
    }
    vec_deinit(&selection->tids);
}

bool selection_chooses_states(const struct selection *selection)
{
    return selection->states || selection->parts;
}

bool selection_keeps_all(const struct selection *selection)
{
    return !selection_chooses_states(selection) && !selection->threads.len &&
           !selection->tids.len && !selection->has_time && !selection->focus.len &&
           !selection->ignore.len && !selection->hide.len && !selection->only_language &&
           !selection->drops_commands;
}

bool selection_keeps_state(const struct selection *selection, enum thread_state state)
{
    return selection_keeps_part(selection, state, PART_UNKNOWN) ||
           (state == STATE_RUNNING && selection->parts);
}

bool selection_keeps_part(const struct selection *selection, enum thread_state state,
                          enum running_part part)
{
    return !selection_chooses_states(selection) || (selection->states & 1u << state) ||
           (state == STATE_RUNNING && (selection->parts & 1u << part));
}

// With both --tid and --thread, a thread that either names is kept.
bool selection_keeps_thread(const struct selection *selection, int64_t tid, const char *name)
{
    vec_each(wanted, &selection->tids)
        if (*wanted == tid)
            return true;
    return (!selection->tids.len && !selection->threads.len) ||
           pattern_list_matches(&selection->threads, name);
}

struct error *selection_check(const struct selection *selection, const struct profile *profile)
{
    bool has_names = !profile->threads.len, has_tids = has_names;
    vec_each(thread, &profile->threads) {
        has_names |= thread->key.name != 0;
        has_tids |= thread->key.tid != 0;
    }
    if (selection_chooses_states(selection) && !profile->info.has_states)
        return error_new("--state needs thread states, and this profile records none");
    if (selection->parts && !profile_tells_parts(profile))
        return error_new("this profile does not tell cpu from queued; --state running gives both");
    if (selection->has_time && !profile->info.has_times)
        return error_new("--time needs a timeline, and this profile records no times");
    if (selection->has_time && !profile->info.start_unix_ns &&
        (selection->from.base != FROM_START || selection->to.base != FROM_START))
        return error_new("this profile does not say when it began, so --time cannot take a time of "
                         "day; count from its start, as in 2s..5s");
    if (selection->threads.len && !has_names)
        return error_new("--thread needs thread names, and this profile records none");
    if (selection->tids.len && !has_tids)
        return error_new("--tid needs thread ids, and this profile records none");
    return NULL;
}

// What each stack matches in any of its frames; `by_name` gets the same for single names.
static uint8_t *match_stacks(const struct profile *profile, const struct selection *selection,
                             uint8_t *by_name)
{
    uint8_t *by_stack = mem_zeroed(profile->stacks.len, 1);
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        string_id name = profile_leaf(profile, id)->name;
        if (!by_name[name]) {
            const char *text = profile_text(profile, name);
            by_name[name] = MATCH_KNOWN |
                            (pattern_list_matches(&selection->focus, text) ? MATCHES_FOCUS : 0) |
                            (pattern_list_matches(&selection->ignore, text) ? MATCHES_IGNORE : 0) |
                            (pattern_list_matches(&selection->hide, text) ? MATCHES_HIDE : 0);
        }
        by_stack[id] = by_stack[profile_parent(profile, id)] | by_name[name] |
                       (profile_leaf(profile, id)->is_language ? HAS_LANGUAGE : 0);
    }
    return by_stack;
}

static stack_id drop_hidden(struct copier *copier, stack_id parent, frame_id frame)
{
    const uint8_t *by_name = copier->context;
    if (by_name[copier->from->frames.data[frame].name] & MATCHES_HIDE)
        return parent;
    return profile_stack(copier->to, parent, copier_frame(copier, frame));
}

static stack_id drop_native(struct copier *copier, stack_id parent, frame_id frame)
{
    const struct frame *found = &copier->from->frames.data[frame];
    return found->is_language || found->kind == FRAME_LABEL ? drop_hidden(copier, parent, frame)
                                                            : parent;
}

static string_id program_name(struct profile *profile, string_id command)
{
    const char *text = profile_text(profile, command);
    CLEANUP(free_ptr) char *program = mem_copy(text, strcspn(text, " "));
    return profile_string(profile, path_basename(program));
}

struct profile *profile_select(const struct profile *profile, const struct selection *selection)
{
    CLEANUP(free_ptr) uint8_t *by_name = mem_zeroed(strings_count(&profile->strings), 1);
    CLEANUP(free_ptr) uint8_t *by_stack = match_stacks(profile, selection, by_name);
    struct profile *chosen = profile_create();
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, chosen);
    copier.rewrite = drop_hidden;
    copier.context = by_name;
    copier_info(&copier);
    CLEANUP(copier_deinit) struct copier language = {0};
    if (selection->only_language)
        copier_init(&language, profile, chosen);
    language.rewrite = drop_native;
    language.context = by_name;
    bool whole_samples = profile_counts_samples(profile);
    const struct profile_info *info = &profile->info;
    int64_t from_ns = moment_since(selection->from, info->start_unix_ns, info->duration_ns);
    int64_t to_ns = moment_since(selection->to, info->start_unix_ns, info->duration_ns);
    if (selection->drops_commands)
        chosen->info.command = program_name(chosen, chosen->info.command);

    vec_each(thread, &profile->threads) {
        const char *name = profile_text(profile, thread->key.name);
        if (!selection_keeps_thread(selection, thread->key.tid, name))
            continue;
        vec_each(whole, &thread->runs) {
            struct run run = *whole;
            uint8_t matches = by_stack[run.stack] | by_stack[run.wait];
            if (selection->has_time)
                run = run_slice(run, from_ns, to_ns, whole_samples);
            if (!(run.weight > 0) || !selection_keeps_part(selection, run.state, run.part) ||
                (selection->focus.len && !(matches & MATCHES_FOCUS)) || (matches & MATCHES_IGNORE))
                continue;
            run.stack = copier_stack(
                selection->only_language && (matches & HAS_LANGUAGE) ? &language : &copier,
                run.stack);
            run.wait = copier_stack(&copier, run.wait);
            bool has_language = by_stack[run_awaited(profile, &run)->holder_stack] & HAS_LANGUAGE;
            run.awaited = copier_awaited(
                selection->only_language && has_language ? &language : &copier, run.awaited);
            run.command = copier_string(&copier, selection->drops_commands ? 0 : run.command);
            if (whole->stack && !run.stack)
                run.stack =
                    profile_stack(chosen, 0, profile_named_frame(chosen, FRAME_LABEL, "[hidden]"));
            profile_add_run(chosen, copier_thread(&copier, thread), run);
        }
    }
    chosen->info.filtered += profile_total(profile) - profile_total(chosen);
    return chosen;
}
