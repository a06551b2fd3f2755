#include "pmp/trace/stop_signal.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

// A closed timer has the descriptor 0.
TEST(one_whose_timer_could_not_be_opened_leaves_standard_input_alone)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    struct stop_signal signal = {.tid = gettid(), .number = SIGURG};
    assert_false(stop_signal_aim(&signal, 0, 0));
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFL) & O_ASYNC, 0);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETOWN), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_whose_timer_could_not_be_opened_leaves_standard_input_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
