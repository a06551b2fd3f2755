#include "pmp/hang/finding.h"

#include "pmp/hang/chain.h"
#include "pmp/hang/phrase.h"

#include <string.h>

enum { MOST_CALLERS = 4 };

static string_id head_name(const struct profile *profile, stack_id stack)
{
    return profile_leaf(profile, stack_head(profile, stack))->name;
}

static string_id caller_name(const struct profile *profile, stack_id stack)
{
    return profile_leaf(profile, profile_parent(profile, stack_head(profile, stack)))->name;
}

static bool belongs_with(const struct hang *hang, const struct hang_thread *lead,
                         const struct hang_thread *other)
{
    const struct profile *profile = hang->profile;
    if (wait_traits[lead->wait.kind].is_lock && lead->wait.address &&
        lead->process == other->process && lead->wait.address == other->wait.address)
        return true;
    if (lead->wait.holders.len || other->wait.holders.len)
        return waits_are_same(lead, other);
    // Idle threads and stuck ones may well share a function that waits.
    bool may_be_idle = lead->wait.kind && !wait_traits[lead->wait.kind].is_lock;
    return lead->wait.kind == other->wait.kind && lead->state == other->state &&
           lead->wait.is_output == other->wait.is_output &&
           lead->wait.owner_is_gone == other->wait.owner_is_gone &&
           (lead->activity == ACTIVITY_SPINNING) == (other->activity == ACTIVITY_SPINNING) &&
           head_name(profile, lead->stack) == head_name(profile, other->stack) &&
           (!may_be_idle ||
            caller_name(profile, lead->stack) == caller_name(profile, other->stack));
}

// A general function such as a timed wait says little without its callers.
static void list_callers(const struct profile *profile, stack_id stack, struct text *out)
{
    text_clear(out);
    stack_id at = profile_parent(profile, stack_head(profile, stack));
    for (size_t shown = 0; at && shown < MOST_CALLERS; at = profile_parent(profile, at))
        if (profile_leaf(profile, at)->kind == FRAME_CODE && stack_is_programs(profile, at) &&
            strcmp(stack_function(profile, at), JIT_NAME) != 0)
            text_printf(out, "%s%s", shown++ ? " < " : "", stack_function(profile, at));
}

static void tell_callers(struct verdict *verdict, const hang_thread_list *threads)
{
    CLEANUP(text_deinit) struct text callers = {0};
    CLEANUP(text_deinit) struct text others = {0};
    list_callers(verdict->hang->profile, threads->data[0]->stack, &callers);
    if (!callers.len)
        return;
    size_t alike = 0;
    vec_each(thread, threads) {
        list_callers(verdict->hang->profile, (*thread)->stack, &others);
        alike += strcmp(text_str(&callers), text_str(&others)) == 0;
    }
    text_printf(verdict->out, "  ");
    if (alike < threads->len)
        text_printf(verdict->out, "%zu of them ", alike);
    text_printf(verdict->out, "called from %s\n", text_str(&callers));
}

static size_t count_objects(const hang_thread_list *threads)
{
    CLEANUP(int_map_deinit) struct int_map objects = {0};
    vec_each(thread, threads) {
        const struct text *detail = &(*thread)->wait.detail;
        int_map_set(&objects, hash_bytes(text_str(detail), detail->len), true);
    }
    return objects.count;
}

static void tell_ownerless(struct verdict *verdict, const hang_thread_list *threads)
{
    struct text *out = verdict->out;
    const struct hang_thread *lead = threads->data[0];
    const char *noun = wait_traits[lead->wait.kind].noun;
    size_t objects = count_objects(threads);
    if (noun && lead->stack && !lead->wait.owner_is_gone) {
        text_printf(out, "wait%s in ", threads->len == 1 ? "s" : "");
        phrase_place(out, verdict->hang, lead);
        bool has_moved = lead->wait.is_over && wait_traits[lead->wait.kind].is_lock;
        text_printf(out, "; no owner %s.\n  ", has_moved ? "was seen" : "is recorded");
        if (objects == 1)
            text_printf(out, "waiting %s\n", text_str(&lead->wait.detail));
        else
            text_printf(out, "waiting for %zu different %s%s\n", objects, noun,
                        text_ends_with(noun, "x") ? "es" : "s");
    } else {
        if (objects > 1) {
            text_printf(out, "wait alike; ");
            phrase_thread(out, verdict->hang, lead, false);
            text_printf(out, " ");
        }
        phrase_doing(out, verdict->hang, lead, objects > 1 ? 1 : threads->len, false);
        bool lacks_holder = !lead->wait.is_over &&
                            (lead->wait.kind == WAITS_PIPE || lead->wait.kind == WAITS_FILE_LOCK);
        text_printf(out, "%s.\n",
                    lacks_holder ? "; no process that pmp can see is on the other side"
                    : noun && !lead->wait.owner_is_gone ? "; no owner is recorded"
                                                        : "");
    }
    tell_callers(verdict, threads);
    if (lead->wait.kind == WAITS_PYTHON_LOCK && objects > 1)
        text_printf(out,
                    "  they may hold each other's locks; for their Python lines, run "
                    "py-spy dump -p %d\n",
                    lead->process->pid);
}

static bool is_told(const struct verdict *verdict, const struct hang_thread *thread)
{
    return int_map_get(&verdict->told, thread->tid);
}

void finding_tell(struct verdict *verdict, const struct hang_thread *lead)
{
    CLEANUP(vec_deinit) hang_thread_list alike = {0};
    size_t largest = 0;
    vec_each(group, &verdict->hang->groups) {
        size_t start = alike.len;
        vec_each(thread, &group->threads)
            if (!is_told(verdict, *thread) && belongs_with(verdict->hang, lead, *thread))
                vec_push(&alike, *thread);
        if (alike.len - start > largest) {
            largest = alike.len - start;
            struct hang_thread *first = alike.data[0];
            alike.data[0] = alike.data[start];
            alike.data[start] = first;
        }
    }
    if (!alike.len)
        return;
    struct hang_thread speaker = *alike.data[0];
    vec_each(thread, &alike)
        if (!speaker.wait.holders.len && (*thread)->wait.holders.len)
            speaker = **thread;
    bool changes_hands = false;
    const struct profile *profile = verdict->hang->profile;
    vec_each(thread, &alike) {
        int_map_set(&verdict->told, (*thread)->tid, true);
        changes_hands |= (*thread)->wait.is_over ||
                         (speaker.wait.holders.len && !waits_are_same(&speaker, *thread));
        // They may wait for one lock in several places.
        if (head_name(profile, (*thread)->stack) != head_name(profile, speaker.stack))
            speaker.stack = 0;
    }
    phrase_subject(verdict->out, verdict->hang, &speaker, alike.len);
    if (speaker.wait.holders.len)
        chain_tell(verdict->out, verdict->hang, &speaker, alike.len, &verdict->told);
    else
        tell_ownerless(verdict, &alike);
    if (changes_hands && wait_traits[speaker.wait.kind].is_lock)
        text_printf(verdict->out, "  the lock changes hands, so this is contention\n");
    verdict->findings++;
}
