// What tells the rows of a profile apart.
#include "collapse/profile/copier.h"
#include "tests/support/unit.h"

TEST(a_thread_is_known_by_its_kind_and_all_of_its_id)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    thread_id thread = profile_thread(profile, (struct thread_key){.tid = 7});
    struct thread_key task = {.tid = 7, .kind = THREAD_IS_TASK}, wide = {.tid = 7 + (1LL << 32)};
    assert_int_not_equal(profile_thread(profile, task), thread);
    assert_int_not_equal(profile_thread(profile, wide), thread);
    assert_int_equal(profile_thread(profile, (struct thread_key){.tid = 7}), thread);
}

TEST(the_mark_of_plumbing_is_copied_and_makes_no_new_frame)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    frame_id frame = profile_named_frame(profile, FRAME_CODE, "poll");
    profile_add_run(profile, profile_thread(profile, (struct thread_key){0}),
                    (struct run){.weight = 1, .stack = profile_stack(profile, 0, frame)});
    profile->frames.data[frame].is_plumbing = true;
    assert_int_equal(profile_named_frame(profile, FRAME_CODE, "poll"), frame);

    CLEANUP(profile_destroy_at_exit) struct profile *copy = profile_copy(profile);
    assert_true(profile_leaf(copy, copy->threads.data[0].runs.data[0].stack)->is_plumbing);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_known_by_its_kind_and_all_of_its_id),
        cmocka_unit_test(the_mark_of_plumbing_is_copied_and_makes_no_new_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
