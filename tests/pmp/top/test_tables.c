#include "pmp/top/tables.h"
#include "tests/support/unit.h"

// In 100 ticks, a sleeper is running more often than a worker, but mostly queued.
static struct profile *crowded_machine(void)
{
    static const struct {
        const char *function;
        enum running_part part;
        int samples;
    } runs[] = {{"work", PART_CPU, 30},
                {"work", PART_QUEUED, 10},
                {"nap", PART_CPU, 2},
                {"nap", PART_QUEUED, 58}};
    struct profile *profile = profile_create();
    profile->info.has_states = profile->info.has_parts = true;
    profile->info.ticks = 100;
    for (size_t i = 0; i < ARRAY_LEN(runs); i++) {
        frame_id frame = profile_named_frame(profile, FRAME_CODE, runs[i].function);
        profile_add_run(profile, profile_thread(profile, (struct thread_key){.tid = 1 + i / 2}),
                        (struct run){.weight = runs[i].samples,
                                     .stack = profile_stack(profile, 0, frame),
                                     .state = STATE_RUNNING,
                                     .part = runs[i].part});
    }
    return profile;
}

TEST(functions_are_ranked_by_a_part)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = crowded_machine();
    CLEANUP(sheet_deinit)
    struct sheet sheet = table_of_functions(profile, (struct function_order){0});
    CLEANUP(text_deinit) struct text text = {0};
    sheet_print(&sheet, &text);
    assert_string_equal(text.data, "Running: 100 samples, 1.00 threads on average, 0.68 queued\n"
                                   " SELF*   TOTAL  THREADS  FUNCTION\n"
                                   " 40.0%   40.0%     0.40  work  0.30 cpu, 0.10 queued\n"
                                   " 60.0%   60.0%     0.60  nap  0.02 cpu, 0.58 queued\n"
                                   "Waiting: 0 samples, 0.00 threads on average\n");
    CLEANUP(sheet_deinit)
    struct sheet other = table_of_functions(profile, (struct function_order){.by_queued = true});
    assert_string_equal(other.sections[0].rows.data[0].name, "nap");
}

TEST(threads_show_their_time_queued)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = crowded_machine();
    CLEANUP(sheet_deinit) struct sheet sheet = table_of_threads(profile, BY_QUEUED, false);
    const struct row *first = sheet.sections[0].rows.data;
    assert_int_equal(first->tid, 2);
    assert_true(text_ends_with(first->cells, "running     0.0%    58.0%  "));
    assert_string_equal(text_str(&first->remark), "queued");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_ranked_by_a_part),
        cmocka_unit_test(threads_show_their_time_queued),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
