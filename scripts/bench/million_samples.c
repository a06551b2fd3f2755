// Prints a Firefox profile of a million samples over 200 threads. No two neighbours are equal, so
// nothing is saved by joining runs. With an argument, each thread is an event loop that also waits
// for a lock, and there is a stall every ten seconds.
#include "collapse/format/format.h"

enum {
    THREADS = 200,
    TICKS = 5000,
    INTERVAL_NS = 10101010,
    FUNCTIONS = 8000,
    STACKS = 40000,
};

static uint32_t random_below(uint32_t limit)
{
    static uint64_t counter;
    return hash_u64(hash_u64(++counter)) % limit;
}

// Each stack leaves an earlier one a few frames from its end, as a program's stacks do.
static void make_stacks(struct profile *profile, stack_id *stacks)
{
    for (uint32_t i = 0; i < STACKS; i++) {
        stack_id stack = i ? stacks[random_below(i)] : 0;
        for (uint32_t up = random_below(4); up && profile_parent(profile, stack); up--)
            stack = profile_parent(profile, stack);
        for (uint32_t down = 1 + random_below(6); down; down--) {
            uint32_t function = random_below(1 + random_below(FUNCTIONS));
            CLEANUP(free_ptr)
            char *name = mem_printf("server::Part%u::step_%u", function / 20, function);
            stack = profile_stack(profile, stack, profile_named_frame(profile, FRAME_CODE, name));
        }
        stacks[i] = stack;
    }
}

static awaited_id awaited_at(struct profile *profile, int64_t tick, stack_id *stack)
{
    enum { PERIOD = 1000, STALL = 100 };
    if (tick % PERIOD < STALL || random_below(10) == 0) {
        *stack = profile_stack(profile, 1, profile_named_frame(profile, FRAME_CODE, "lock"));
        return profile_awaited(profile, (struct awaited){.address = 1,
                                                         .noun = profile_string(profile, "mutex"),
                                                         .holder_pid = 100,
                                                         .holder_tid = 100 + random_below(THREADS),
                                                         .kind = AWAITS_LOCK});
    }
    *stack = tick % 2 ? *stack : 1;
    return profile_awaited(profile,
                           (struct awaited){.noun = profile_string(profile, "events"),
                                            .kind = tick % 2 ? AWAITS_OTHER : AWAITS_EVENTS});
}

static void add_thread(struct profile *profile, const stack_id *stacks, int32_t number)
{
    CLEANUP(free_ptr) char *name = mem_printf("%c-pool-%d", 'a' + number % 10, number / 10);
    struct thread_key key = {100 + number, 100, THREAD_OF_KERNEL, profile->info.command,
                             profile_string(profile, name)};
    thread_id thread = profile_thread(profile, key);
    stack_id stack = 0;
    for (int64_t tick = 0; tick < TICKS; tick++) {
        for (stack_id last = stack; stack == last;)
            stack = stacks[random_below(1 + random_below(STACKS))];
        bool runs = random_below(TICKS) < tick;
        awaited_id awaited = profile->info.has_waits ? awaited_at(profile, tick, &stack) : 0;
        runs &= !awaited || profile->awaited.data[awaited].kind == AWAITS_OTHER;
        profile_add_run(profile, thread,
                        (struct run){.weight = 1,
                                     .start_ns = tick * INTERVAL_NS,
                                     .end_ns = (tick + 1) * INTERVAL_NS,
                                     .cpu_ns = runs ? random_below(INTERVAL_NS) : 0,
                                     .stack = stack,
                                     .state = runs ? STATE_RUNNING : STATE_SLEEPING,
                                     .awaited = runs ? 0 : awaited});
    }
}

int main(int argc, __attribute__((unused)) char **argv)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    struct profile_info *info = &profile->info;
    info->command = profile_string(profile, "server");
    info->interval_ns = INTERVAL_NS;
    info->duration_ns = (int64_t)TICKS * INTERVAL_NS;
    info->has_times = info->has_states = info->has_cpu = true;
    info->has_waits = argc > 1;
    static stack_id stacks[STACKS];
    make_stacks(profile, stacks);
    for (int32_t number = 0; number < THREADS; number++)
        add_thread(profile, stacks, number);
    CLEANUP(error_destroy_at_exit)
    struct error *err = format_by_name("firefox")->write(profile, stdout, NULL);
    return err || fflush(stdout);
}
