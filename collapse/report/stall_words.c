#include "collapse/report/stall_words.h"

#include "collapse/analysis/plumbing.h"
#include "collapse/base/clock.h"

#include <math.h>
#include <string.h>

static const char *leaf_name(const struct profile *profile, stack_id stack)
{
    return profile_text(profile, profile_leaf(profile, stack)->name);
}

static bool says_where(const struct profile *profile, stack_id stack)
{
    const struct frame *frame = profile_leaf(profile, stack);
    return frame->kind == FRAME_CODE && !frame_is_plumbing(frame) &&
           strcmp(leaf_name(profile, stack), "_start") != 0;
}

static stack_id innermost_of_script(const struct profile *profile, stack_id stack)
{
    while (stack && !(profile_leaf(profile, stack)->is_language && says_where(profile, stack)))
        stack = profile_parent(profile, stack);
    return stack;
}

// The innermost few of the program's own functions. The one that a thread starts in says little.
static void describe_calls(struct text *out, const char *before, const struct profile *profile,
                           stack_id stack, size_t most)
{
    stack_id library = stack_in_bare_library(profile, stack);
    if (library) {
        text_printf(out, "%s%s", before, leaf_name(profile, library));
        return;
    }
    CLEANUP(vec_deinit) VEC(stack_id) calls = {0};
    for (stack_id at = stack; at && calls.len <= most; at = profile_parent(profile, at))
        if (says_where(profile, at) &&
            (!calls.len ||
             profile_leaf(profile, at)->name != profile_leaf(profile, *vec_last(&calls))->name))
            vec_push(&calls, at);
    if (!calls.len && stack && profile_leaf(profile, stack)->kind != FRAME_LABEL)
        vec_push(&calls, stack_outside_plumbing(profile, stack));
    calls.len -= calls.len > 1;
    // Deep within a runtime or an extension, the script's own function still says the most.
    stack_id script = innermost_of_script(profile, stack);
    if (script && calls.len > 1 && script < *vec_last(&calls)) { // callers come first
        text_printf(out, "%s%s", before, leaf_name(profile, script));
        before = " > ... > ";
        calls.len--;
    }
    for (size_t i = calls.len; i-- > 0; before = " > ")
        text_printf(out, "%s%s", before, leaf_name(profile, calls.data[i]));
}

static void describe_place(struct text *out, const struct profile *profile,
                           struct usual_stack stack)
{
    enum { MOST_CALLS = 3 };
    describe_calls(out, " in ", profile, stack.sure ?: stack.whole, MOST_CALLS);
}

static bool has_many_processes(const struct profile *profile)
{
    vec_each(thread, &profile->threads)
        if (thread->key.pid != profile->threads.data[0].key.pid)
            return true;
    return false;
}

static void describe_one(struct text *out, const char *name, int32_t pid, bool names_process)
{
    text_printf(out, "%s", name);
    if (names_process)
        text_printf(out, " (pid %d)", pid);
}

static void describe_threads(struct text *out, const struct profile *profile,
                             const struct stall *stall)
{
    struct thread_key first = stall->threads.data[0]->key;
    if (stall->threads.len == 1)
        return describe_one(out, profile_text(profile, first.name), first.pid,
                            has_many_processes(profile));
    bool has_one_name = true;
    vec_each(thread, &stall->threads)
        has_one_name &= (*thread)->key.name == first.name;
    text_printf(out, "%zu %s%s%ss", stall->threads.len,
                has_one_name ? profile_text(profile, first.name) : "", has_one_name ? " " : "",
                profile_thread_noun(profile));
}

static void describe_awaited(struct text *out, const struct profile *profile,
                             const struct stall *stall)
{
    CLEANUP(free_ptr) char *name = awaited_name(profile, stall->awaited);
    if (*name && stall->kind == STALL_LOCK)
        text_printf(out, " for %s%s", stall->awaited->object ? "" : "the ", name);
    if (stall->kind != STALL_LOCK || !stall->holder.pid)
        describe_place(out, profile, stall->stack);
    if (*name && stall->kind != STALL_LOCK)
        text_printf(out, " [%s]", name);
}

static void describe_holder(struct text *out, const struct profile *profile,
                            const struct stall *stall)
{
    const struct stall_holder *holder = &stall->holder;
    if (!holder->pid)
        return;
    text_printf(out, stall->kind != STALL_LOCK ? ", for "
                     : holder->is_inferred     ? ", seemingly held by "
                                               : ", held by ");
    describe_one(out, holder->name, holder->pid,
                 !holder->thread || holder->pid != stall->threads.data[0]->key.pid);
    describe_place(out, profile, holder->stack);
    if (holder->others)
        text_printf(out, ", and in turn by %zu other%s", holder->others, plural(holder->others));
}

void stall_describe(struct text *out, const struct profile *profile, const struct stall *stall)
{
    struct thread_key first = stall->threads.data[0]->key;
    if (stall->kind == STALL_STOPPED || stall->kind == STALL_FROZEN) {
        describe_one(out, profile_text(profile, first.process_name), first.pid, true);
        text_printf(out, stall->kind == STALL_STOPPED ? " was stopped, by a signal or a debugger"
                                                      : " was frozen by its cgroup");
        return;
    }
    describe_threads(out, profile, stall);
    text_printf(out, stall->state == STATE_DISK      ? " waited uninterruptibly"
                     : stall->state != STATE_RUNNING ? " waited"
                     : stall->part == PART_QUEUED    ? " waited for a CPU"
                                                     : " ran");
    describe_awaited(out, profile, stall);
    describe_holder(out, profile, stall);
    if (stall->kind == STALL_AWAY)
        describe_calls(out, ", away from the wait for work in ", profile, stall->rest, 1);
}

void stall_describe_length(struct text *out, const struct stall *stall)
{
    double seconds = (double)(stall->end_ns - stall->start_ns) / NS_PER_S;
    text_printf(out, "%.*f s%s", seconds < 0.095 ? 3 : 1, seconds,
                stall->is_ongoing ? " so far" : "");
}

static void put_frames(struct json_writer *json, const struct profile *profile, stack_id stack)
{
    json_begin_array(json, "frames");
    for (; stack; stack = profile_parent(profile, stack))
        json_put_string(json, NULL, leaf_name(profile, stack));
    json_end_array(json);
}

static void put_identity(struct json_writer *json, int32_t pid, int64_t tid, const char *name)
{
    json_put_number(json, "pid", pid ? (long double)pid : NAN);
    json_put_number(json, "tid", tid ? (long double)tid : NAN);
    json_put_string(json, "name", name);
}

static void put_holder(struct json_writer *json, const struct profile *profile,
                       const struct stall_holder *holder)
{
    if (!holder->pid)
        return json_put_null(json, "holder");
    json_begin_object(json, "holder");
    put_identity(json, holder->pid, holder->tid, holder->name);
    put_frames(json, profile, holder->stack.whole);
    json_put_bool(json, "inferred", holder->is_inferred);
    json_end_object(json);
}

void stall_put_members(struct json_writer *json, const struct profile *profile,
                       const struct stall *stall, int64_t origin_ns)
{
    static const char *const kinds[] = {"stopped", "frozen", "lock", "disk", "away"};
    int64_t unix_ns = profile->info.start_unix_ns;
    CLEANUP(free_ptr) char *name = awaited_name(profile, stall->awaited);
    CLEANUP(text_deinit) struct text sentence = {0};
    stall_describe(&sentence, profile, stall);
    struct time_text time = time_with_date(unix_ns + stall->start_ns);
    json_put_string(json, "time", unix_ns ? time.text : NULL);
    json_put_seconds(json, "start_s", origin_ns + stall->start_ns);
    json_put_seconds(json, "duration_s", stall->end_ns - stall->start_ns);
    json_put_bool(json, "ongoing", stall->is_ongoing);
    json_put_string(json, "kind", kinds[stall->kind]);
    json_put_string(json, "wait",
                    *name                        ? name
                    : stall->part == PART_QUEUED ? running_part_name(stall->part)
                                                 : thread_state_name(stall->state));
    json_put_string(json, "sentence", text_str(&sentence));
    json_begin_array(json, "threads");
    vec_each(thread, &stall->threads) {
        struct thread_key key = (*thread)->key;
        json_begin_object(json, NULL);
        put_identity(json, key.pid, key.tid, profile_text(profile, key.name));
        json_end_object(json);
    }
    json_end_array(json);
    put_frames(json, profile, stall->stack.whole);
    put_holder(json, profile, &stall->holder);
}
