#include "pmp/sample/given_names.h"

#include "collapse/base/clock.h"

void given_names_deinit(struct given_names *given)
{
    strings_deinit(&given->names);
    int_map_deinit(&given->name_by_tid);
}

static void keep_name(void *context, pid_t inner_tid, const char *name)
{
    struct given_names *given = context;
    int_map_set(&given->name_by_tid, inner_tid, strings_intern(&given->names, name, strlen(name)));
}

void given_names_refresh(struct given_names *given, const struct languages *languages,
                         const struct target *target, int64_t since_ns)
{
    const int64_t rest_per_read = 50;
    int64_t start_ns = clock_now_ns();
    if (given->read_ns >= since_ns || start_ns - given->read_ns < rest_per_read * given->cost_ns)
        return;
    int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    given_names_deinit(given);
    *given = (struct given_names){.read_ns = start_ns};
    languages_list_thread_names(languages, target, (struct thread_name_visitor){keep_name, given});
    given->cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
}

const char *given_names_get(const struct given_names *given, pid_t inner_tid)
{
    string_id id = int_map_get(&given->name_by_tid, inner_tid);
    return id ? strings_text(&given->names, id) : NULL;
}
