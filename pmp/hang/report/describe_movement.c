#include "pmp/hang/report/describe_movement.h"

#include "pmp/hang/report/describe_thread.h"

enum { MOST_GROUPS = 5 };

static const struct {
    const char *name, *singular, *plural;
} words[MOVEMENT_COUNT] = {
    [MOVEMENT_UNKNOWN] = {NULL, "cannot be compared", "cannot be compared"},
    [MOVEMENT_NONE] = {"not_run", "has not run", "have not run"},
    [MOVEMENT_SAME_PLACE] = {"same_place", "is in the same place", "are in the same place"},
    [MOVEMENT_MOVED] = {"moved", "has moved", "have moved"},
    [MOVEMENT_NEW] = {"new", "is new", "are new"},
};

const char *movement_words(enum movement movement, size_t threads)
{
    return threads == 1 ? words[movement].singular : words[movement].plural;
}

const char *movement_name(enum movement movement)
{
    return words[movement].name;
}

static void describe_count(struct text *out, size_t count, const char *what)
{
    bool is_first = text_ends_with(text_str(out), ":");
    if (count)
        text_printf(out, "%s %zu %s%s", is_first ? "" : ",", count,
                    !is_first    ? ""
                    : count == 1 ? "thread "
                                 : "threads ",
                    what);
}

static void describe_counts(struct text *out, const struct snapshot *snapshot)
{
    size_t counts[MOVEMENT_COUNT] = {0}, ended = snapshot->earlier.ended.len;
    vec_each(thread, &snapshot->threads)
        counts[thread->movement] += thread->is_shown;
    if (snapshot->origin.unix_ns && snapshot->earlier.unix_ns)
        text_printf(out, "In the %.1f s since the earlier dump:",
                    (double)(snapshot->origin.unix_ns - snapshot->earlier.unix_ns) / 1e9);
    else
        text_printf(out, snapshot->crash.signal ? "Since the earlier dump:"
                                                : "Since the dump that was given first:");
    for (size_t i = 1; i <= MOVEMENT_COUNT; i++) {
        enum movement movement = i % MOVEMENT_COUNT;
        describe_count(out, counts[movement], movement_words(movement, counts[movement]));
    }
    describe_count(out, ended, ended == 1 ? "has ended" : "have ended");
    text_printf(out, ".\n");
}

void describe_movements(struct text *out, const struct judgement *judgement)
{
    const struct snapshot *snapshot = judgement->snapshot;
    if (!snapshot->earlier.exists)
        return;
    describe_counts(out, snapshot);
    size_t told = 0, untold = 0;
    vec_each(group, &judgement->groups) {
        const struct snapshot_thread *first = group->threads.data[0]->seen;
        if (first->movement != MOVEMENT_NONE && first->movement != MOVEMENT_SAME_PLACE)
            continue;
        if (group->keeps_house || !first->stack || ++told > MOST_GROUPS) {
            untold += group->threads.len;
            continue;
        }
        text_printf(out, "  ");
        if (group->threads.len == 1)
            describe_thread(out, snapshot, first, false);
        else
            text_printf(out, "%zu threads", group->threads.len);
        describe_place_after(out, " in ", snapshot->profile, first->stack);
        text_printf(out, " %s\n", movement_words(first->movement, group->threads.len));
    }
    if (told && untold)
        text_printf(out, "  and %zu more\n", untold);
}
