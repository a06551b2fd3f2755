#include "pmp/hang/report/describe_finding.h"

#include "pmp/hang/program_frames.h"
#include "pmp/hang/report/describe_object.h"
#include "pmp/hang/report/describe_thread.h"
#include "pmp/hang/report/describe_wait.h"
#include "pmp/object/object.h"

#include <string.h>

enum { MOST_CALLERS = 4, MOST_LINKS = 8, MOST_TITLES = 4 };

static const char *const doubt_words[DOUBT_COUNT] = {
    [DOUBT_OTHER_THREAD] = "another thread can still run, and any thread can unlock such a lock",
    [DOUBT_OTHER_PROCESS] = "the lock is in shared memory, so another process may unlock it",
    [DOUBT_TIMER] = "a timer's signal may end a wait",
    [DOUBT_SIGNAL] = "a signal from a child or another thread may end a wait",
    [DOUBT_HALTED] = "a process is stopped or frozen, and its call may have returned already",
};

static void describe_subject(struct text *out, const struct snapshot *snapshot,
                             const struct finding *finding)
{
    if (finding->threads.len == 1)
        describe_thread(out, snapshot, finding->example->seen, false);
    else
        text_printf(out, "%zu threads", finding->threads.len);
    text_printf(out, " ");
}

static void describe_new_owner(struct text *out, const struct snapshot *snapshot,
                               const struct judged_thread *thread)
{
    text_printf(out, "has just got a lock that it waited for");
    if (thread->wait.futex.words)
        describe_place_after(out, " in ", snapshot->profile, thread->seen->stack);
}

static void describe_holder_doing(struct text *out, const struct judgement *judgement,
                                  struct holder holder)
{
    const struct judged_thread *thread = judgement_thread(judgement, holder.tid);
    const struct snapshot_process *process = snapshot_process(judgement->snapshot, holder.pid);
    if (thread && thread->is_deadlocked)
        text_printf(out, "is %sdeadlocked", thread->is_only_likely ? "likely " : "");
    else if (thread && thread->wait.is_over && wait_is_for_lock(&thread->wait))
        describe_new_owner(out, judgement->snapshot, thread);
    else if (thread)
        describe_doing(out, judgement->snapshot, thread, (struct manner){0});
    else if (!process || process->is_zombie || holder.tid)
        text_printf(out, "has exited");
    else if (process->is_target)
        text_printf(out, "has %ld threads", process->thread_count);
    else
        text_printf(out, "has %ld threads (see pmp dump -p %d)", process->thread_count, holder.pid);
}

static void describe_links(struct text *out, const struct judgement *judgement,
                           const struct finding *finding)
{
    size_t lines = 0;
    vec_each(link, &finding->chain.links) {
        if (link == finding->chain.end || link->tid == finding->example->seen->tid ||
            ++lines > MOST_LINKS)
            continue;
        text_printf(out, "  ");
        describe_holder(out, judgement->snapshot, *link, true);
        text_printf(out, " ");
        describe_holder_doing(out, judgement, *link);
        text_printf(out, "\n");
    }
    if (lines > MOST_LINKS)
        text_printf(out, "  and %zu more\n", lines - MOST_LINKS);
}

static void describe_chain(struct text *out, const struct judgement *judgement,
                           const struct finding *finding)
{
    const struct snapshot *snapshot = judgement->snapshot;
    const struct chain *chain = &finding->chain;
    // The end is the answer, so it comes before the links that lead to it.
    bool is_long = chain->end && chain->links.len > 1;
    struct manner manner = {.is_plural = finding->threads.len > 1,
                            .introduces = chain->end && !is_long,
                            .omits_place = !finding->has_one_place};
    if (is_long) {
        text_printf(out, "wait%s behind ", manner.is_plural ? "" : "s");
        describe_holder(out, snapshot, *chain->end, true);
    } else {
        describe_doing(out, snapshot, finding->example, manner);
    }
    if (chain->end) {
        text_printf(out, ", which ");
        describe_holder_doing(out, judgement, *chain->end);
    }
    text_printf(out, ".\n");
    if (is_long) {
        text_printf(out, "  ");
        describe_subject(out, snapshot, finding);
        describe_doing(out, snapshot, finding->example, manner);
        text_printf(out, "\n");
    }
    describe_links(out, judgement, finding);
    if (chain->is_circle && !chain->doubt)
        text_printf(out, "These waits form a circle, but %s.\n",
                    chain->has_timeout ? "one of them has a timeout"
                                       : "it is not proven that nothing else can end one");
}

static void list_callers(struct text *out, const struct profile *profile, stack_id stack)
{
    text_clear(out);
    const char *last = "";
    stack_id head = stack_head(profile, stack), at = profile_parent(profile, head);
    bool is_in_language = profile_leaf(profile, head)->is_language;
    for (size_t shown = 0; at && shown < MOST_CALLERS; at = profile_parent(profile, at)) {
        const char *name = stack_function(profile, at);
        if (profile_leaf(profile, at)->kind != FRAME_CODE || !stack_is_programs(profile, at) ||
            (is_in_language && stack_is_runtimes(profile, at)) || strcmp(name, JIT_NAME) == 0 ||
            strcmp(name, last) == 0)
            continue;
        text_printf(out, "%s%s", shown++ ? " < " : "", name);
        last = name;
    }
}

// A general function such as a timed wait says little without its callers.
static void describe_callers(struct text *out, const struct profile *profile,
                             const judged_list *threads)
{
    CLEANUP(text_deinit) struct text callers = {0};
    CLEANUP(text_deinit) struct text others = {0};
    list_callers(&callers, profile, threads->data[0]->seen->stack);
    if (!callers.len)
        return;
    size_t alike = 0;
    vec_each(thread, threads) {
        list_callers(&others, profile, (*thread)->seen->stack);
        alike += strcmp(text_str(&callers), text_str(&others)) == 0;
    }
    text_printf(out, "  ");
    if (alike < threads->len)
        text_printf(out, "%zu of them ", alike);
    text_printf(out, "called from %s\n", text_str(&callers));
}

// With no owner to name, the place says more than the object.
static void describe_place_first(struct text *out, const struct snapshot *snapshot,
                                 const struct finding *finding, const char *noun)
{
    const struct judged_thread *example = finding->example;
    text_printf(out, "wait%s in ", finding->threads.len == 1 ? "s" : "");
    describe_place(out, snapshot->profile, example->seen->stack);
    bool has_moved =
        (example->wait.is_over || example->wait.may_be_woken) && wait_is_for_lock(&example->wait);
    text_printf(out, "; no owner %s.\n  waiting ", has_moved ? "was seen" : "is recorded");
    if (finding->objects == 1)
        describe_object(out, snapshot, example);
    else
        text_printf(out, "for %zu different %s%s", finding->objects, noun,
                    text_ends_with(noun, "x") ? "es" : "s");
    text_printf(out, "\n");
}

static void describe_example(struct text *out, const struct snapshot *snapshot,
                             const struct finding *finding, bool lacks_owner)
{
    const struct wait *wait = &finding->example->wait;
    if (finding->objects > 1) {
        text_printf(out, "wait alike; ");
        describe_thread(out, snapshot, finding->example->seen, false);
        text_printf(out, " ");
    }
    describe_doing(out, snapshot, finding->example,
                   (struct manner){.is_plural = finding->objects == 1 && finding->threads.len > 1});
    if (!wait->is_over && !snapshot->origin.is_core &&
        (wait->kind == WAITS_PIPE || wait->kind == WAITS_FILE_LOCK))
        text_printf(out, "; no process that pmp can see is on the other side");
    else if (lacks_owner)
        text_printf(out, "; no owner is recorded");
    text_printf(out, ".\n");
}

static void describe_without_holders(struct text *out, const struct snapshot *snapshot,
                                     const struct finding *finding)
{
    const struct judged_thread *example = finding->example;
    const char *noun = wait_noun(snapshot, &example->wait);
    bool lacks_owner = noun && !example->wait.owner_is_gone;
    if (lacks_owner && example->seen->stack)
        describe_place_first(out, snapshot, finding, noun);
    else
        describe_example(out, snapshot, finding, lacks_owner);
    describe_callers(out, snapshot->profile, &finding->threads);
    // Where the runtime has explained the locks, any cycle in sight has been told.
    const struct named_lock *named = wait_named_lock(snapshot, &example->wait);
    if (named && finding->objects > 1 && !example->wait.futex.words)
        text_printf(out, "  they may hold each other's locks\n");
}

static void describe_idleness(struct text *out, const struct snapshot *snapshot,
                              const struct finding *finding)
{
    text_printf(out, "%s idle in a pool, waiting for work in ",
                finding->threads.len > 1 ? "are" : "is");
    describe_place(out, snapshot->profile, finding->example->seen->stack);
    text_printf(out, ".\n");
}

// A server may say in a process's title what that is doing.
static void describe_titles(struct text *out, const struct snapshot *snapshot,
                            const judged_list *threads)
{
    CLEANUP(int_map_deinit) struct int_map told = {0};
    vec_each(thread, threads) {
        const struct snapshot_process *process = (*thread)->process;
        if (!process_has_own_title(snapshot, process) || int_map_get(&told, process->pid))
            continue;
        int_map_set(&told, process->pid, true);
        if (told.count > MOST_TITLES)
            continue;
        text_printf(out, "  pid %d is ", process->pid);
        describe_command(out, snapshot, process);
        text_printf(out, "\n");
    }
    if (told.count > MOST_TITLES)
        text_printf(out, "  and %zu more processes\n", told.count - MOST_TITLES);
}

void describe_finding(struct text *out, const struct judgement *judgement,
                      const struct finding *finding)
{
    describe_subject(out, judgement->snapshot, finding);
    if (finding->is_idle_pool)
        describe_idleness(out, judgement->snapshot, finding);
    else if (finding->chain.links.len)
        describe_chain(out, judgement, finding);
    else
        describe_without_holders(out, judgement->snapshot, finding);
    describe_titles(out, judgement->snapshot, &finding->threads);
    if (finding->is_contention)
        text_printf(out, "  the lock changes hands, so this is contention\n");
    if (finding->chain.doubt)
        text_printf(out, "Possibly stuck for good, but %s.\n", doubt_words[finding->chain.doubt]);
}
