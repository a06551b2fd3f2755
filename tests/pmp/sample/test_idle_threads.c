// The idle-thread shortcut, on a simulated process and clock.
#include "collapse/base/clock.h"
#include "collapse/base/hash.h"
#include "pmp/sample/idle_threads.h"
#include "tests/support/unit.h"

enum { THREADS = 1000 };
static const int64_t interval_ns = 10 * NS_PER_MS;

struct simulated_thread {
    struct simulation *simulation;
    struct idle_record record;
    bool is_running, is_gone, is_put_away;
    uint64_t run_ns, run_ns_at_look;
    int64_t looked_ns;
};

struct simulation {
    struct idle_threads idle;
    struct simulated_thread threads[THREADS];
    size_t count;
    int64_t now_ns;
    bool has_clock;
    uint64_t reads, chance;
};

static uint64_t below(struct simulation *simulation, uint64_t bound)
{
    return hash_u64(hash_u64(++simulation->chance)) % bound;
}

static struct look_result look(void *owner, bool may_be_queued)
{
    (void)may_be_queued;
    struct simulated_thread *thread = owner;
    struct look_result found = {
        .is_gone = thread->is_gone,
        .has_run = thread->looked_ns && thread->run_ns != thread->run_ns_at_look,
        .is_proven_blocked = !thread->is_running,
        .is_resting = !thread->is_running,
        .run_ns = thread->run_ns,
    };
    thread->simulation->reads++;
    thread->run_ns_at_look = thread->run_ns;
    thread->looked_ns = thread->simulation->now_ns;
    return found;
}

static bool is_unmoved(void *owner)
{
    struct simulated_thread *thread = owner;
    bool is_same = !thread->is_gone && thread->run_ns == thread->run_ns_at_look;
    thread->simulation->reads += is_same;
    return is_same;
}

static bool read_run_ns(void *owner, uint64_t *run_ns)
{
    struct simulated_thread *thread = owner;
    thread->simulation->reads++;
    *run_ns = thread->run_ns;
    return !thread->is_gone;
}

static void put_away(void *owner)
{
    ((struct simulated_thread *)owner)->is_put_away = true;
}

// As in the kernel, threads that have exited still count. A running thread's time can move by up to
// a kernel tick at any moment, and so just before or just after the clock takes it in.
static int64_t read_cpu_clock_ns(void *process)
{
    struct simulation *simulation = process;
    int64_t total_ns = 0;
    for (size_t i = 0; i < simulation->count; i++) {
        struct simulated_thread *thread = &simulation->threads[i];
        uint64_t before_ns = thread->run_ns;
        if (thread->is_running && below(simulation, 2))
            thread->run_ns += 1 + below(simulation, 4 * NS_PER_MS);
        total_ns += (int64_t)(below(simulation, 2) ? before_ns : thread->run_ns);
    }
    return simulation->has_clock ? total_ns : -1;
}

// Returns how many threads' files the tick read. It fails if any thread has run and had no look.
static uint64_t tick(struct simulation *simulation)
{
    bool has_run[THREADS] = {0};
    simulation->now_ns += interval_ns;
    simulation->reads = 0;
    for (size_t i = 0; i < simulation->count; i++) {
        struct simulated_thread *thread = &simulation->threads[i];
        thread->run_ns += thread->is_running ? interval_ns : 0;
        has_run[i] = thread->run_ns != thread->run_ns_at_look;
    }
    idle_threads_tick(&simulation->idle, simulation->now_ns);
    for (size_t i = 0; i < simulation->count; i++)
        if (has_run[i])
            assert_int_equal(simulation->threads[i].looked_ns, simulation->now_ns);
    return simulation->reads;
}

static uint64_t run_for(struct simulation *simulation, int64_t duration_ns)
{
    uint64_t reads = 0;
    for (int64_t end_ns = simulation->now_ns + duration_ns; simulation->now_ns < end_ns;)
        reads += tick(simulation);
    return reads;
}

// The first `running` threads are always busy, and the others asleep since before the start.
static struct simulation *start(size_t count, size_t running)
{
    struct simulation *simulation = mem_zeroed(1, sizeof(*simulation));
    *simulation = (struct simulation){.count = count, .now_ns = NS_PER_S, .has_clock = true};
    struct idle_readers readers = {look,     is_unmoved,        read_run_ns,
                                   put_away, read_cpu_clock_ns, simulation};
    idle_threads_init(&simulation->idle, readers, interval_ns);
    for (size_t i = 0; i < count; i++) {
        struct simulated_thread *thread = &simulation->threads[i];
        *thread =
            (struct simulated_thread){simulation, .is_running = i < running, .run_ns = 777 + i};
        idle_threads_add(&simulation->idle, &thread->record, thread, 0);
    }
    run_for(simulation, 2 * interval_ns);
    return simulation;
}

static void end(struct simulation **simulation)
{
    idle_threads_deinit(&(*simulation)->idle);
    free(*simulation);
}

TEST(sleepers_cost_nothing_beside_busy_threads)
{
    CLEANUP(end) struct simulation *simulation = start(THREADS, 3);
    // A look at each busy thread, and a read on either side of the clock.
    for (int i = 0; i < 1000; i++)
        assert_int_equal(tick(simulation), 3 * 3);
    assert_true(simulation->threads[3].is_put_away && !simulation->threads[0].is_put_away);
}

TEST(one_nanosecond_of_work_is_noticed_on_the_next_tick)
{
    CLEANUP(end) struct simulation *simulation = start(THREADS, 1);
    simulation->threads[500].run_ns++;
    assert_true(tick(simulation) >= THREADS);
    run_for(simulation, 3 * NS_PER_S);
    assert_int_equal(tick(simulation), 3);
}

TEST(after_a_burst_every_thread_is_read_for_a_time_that_follows_its_length)
{
    static const struct {
        int64_t burst_ns, distrust_ns;
    } cases[] = {{20 * NS_PER_US, NS_PER_S}, {NS_PER_MS, 10 * NS_PER_S}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        CLEANUP(end) struct simulation *simulation = start(THREADS, 0);
        simulation->threads[500].run_ns += cases[i].burst_ns;
        uint64_t ticks = cases[i].distrust_ns / interval_ns;
        assert_true(run_for(simulation, cases[i].distrust_ns) >= ticks * THREADS);
        run_for(simulation, 2 * interval_ns);
        assert_true(tick(simulation) <= 3);
    }
}

TEST(threads_that_wake_once_a_second_are_watched_only_when_due)
{
    CLEANUP(end) struct simulation *simulation = start(THREADS, 0);
    uint64_t reads = 0;
    for (int number = 0; number < 2000; number++) {
        for (int i = number % 100; i < THREADS; i += 100)
            simulation->threads[i].run_ns += 5 * NS_PER_US;
        uint64_t on_this_tick = tick(simulation);
        reads += number >= 1000 ? on_this_tick : 0;
    }
    // Each is active on five ticks of a hundred at most, and is read three times on those.
    assert_in_range(reads / 1000, THREADS / 100, 3 * 5 * THREADS / 100);
}

TEST(without_the_shortcut_every_thread_is_read)
{
    CLEANUP(end) struct simulation *few = start(32, 1);
    assert_int_equal(run_for(few, NS_PER_S), 100 * 32);
    CLEANUP(end) struct simulation *clockless = start(THREADS, 0);
    clockless->has_clock = false;
    assert_int_equal(run_for(clockless, NS_PER_S), 100 * THREADS);
}

TEST(no_wake_or_exit_is_ever_missed)
{
    CLEANUP(end) struct simulation *simulation = start(200, 2);
    uint64_t cheap_ticks = 0;
    for (int number = 0; number < 20000; number++) {
        struct simulated_thread *thread = &simulation->threads[2 + below(simulation, 198)];
        if (!thread->is_gone && below(simulation, 50) == 0) {
            thread->run_ns += 1 + below(simulation, 5 * NS_PER_US);
            thread->is_gone = below(simulation, 40) == 0;
        }
        cheap_ticks += tick(simulation) < 100;
        assert_true(!thread->is_gone || !thread->record.index);
    }
    assert_true(cheap_ticks > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleepers_cost_nothing_beside_busy_threads),
        cmocka_unit_test(one_nanosecond_of_work_is_noticed_on_the_next_tick),
        cmocka_unit_test(after_a_burst_every_thread_is_read_for_a_time_that_follows_its_length),
        cmocka_unit_test(threads_that_wake_once_a_second_are_watched_only_when_due),
        cmocka_unit_test(without_the_shortcut_every_thread_is_read),
        cmocka_unit_test(no_wake_or_exit_is_ever_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
