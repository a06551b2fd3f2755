// Whether a running thread has moved between two snapshots.
#include "pmp/hang/compare.h"
#include "tests/pmp/hang/scene.h"

static struct snapshot *running_at(const char *stack)
{
    begin_scene(NULL);
    app_thread(APP, "app", stack)->blocked.call.number = -1;
    return scene;
}

TEST(a_move_is_a_difference_in_the_programs_own_frames)
{
    static const struct {
        const char *earlier, *later;
        enum movement expected;
    } cases[] = {
        {"main;spin;libc.so.6`memcpy", "main;spin;libc.so.6`strlen", MOVEMENT_SAME_PLACE},
        {"main;spin", "main;parse", MOVEMENT_MOVED},
        {"[truncated];spin", "main;parse", MOVEMENT_MOVED},
        {"[truncated];spin", "main;spin", MOVEMENT_UNKNOWN},
        {"[truncated];libc.so.6`memcpy", "main;spin", MOVEMENT_UNKNOWN},
        {"main;spin", "[truncated];libc.so.6`memcpy", MOVEMENT_UNKNOWN},
        {"[truncated];libc.so.6`memcpy", "[truncated];libc.so.6`strlen", MOVEMENT_UNKNOWN},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct snapshot *earlier = running_at(cases[i].earlier),
                        *later = running_at(cases[i].later);
        assert_null(snapshot_compare(later, earlier));
        if (later->threads.data[0].movement != cases[i].expected)
            fail_msg("from %s to %s: %d", cases[i].earlier, cases[i].later,
                     later->threads.data[0].movement);
        snapshot_destroy(earlier);
        snapshot_destroy(later);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_move_is_a_difference_in_the_programs_own_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
