// A read that blocks, and what becomes of the next ones.
#include "pmp/hang/gather/guard.h"
#include "tests/support/unit.h"

#include <stdatomic.h>
#include <unistd.h>

enum { STUCK_PID = 1001, OTHER_PID };

static atomic_bool is_stuck = true;

// In the place of libc's.
int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status)
{
    (void)folder, (void)flags, (void)mask, (void)status;
    while (path[0] == 's' && is_stuck)
        usleep(1000);
    return 0;
}

struct answers {
    bool stuck, other;
};

static void read_both(void *context)
{
    struct answers *answers = context;
    struct statx status;
    answers->stuck = guard_stat(STUCK_PID, "stuck", &status);
    answers->other = guard_stat(OTHER_PID, "other", &status);
}

TEST(a_process_is_read_again_once_its_blocked_read_has_returned)
{
    struct answers answers;
    for (int job = 0; job < 2; job++) {
        guard_run(read_both, &answers, NULL);
        assert_true(!answers.stuck && answers.other);
    }
    is_stuck = false;
    for (int job = 0; job < 30000 && !answers.stuck; job++) {
        usleep(1000);
        guard_run(read_both, &answers, NULL);
    }
    assert_true(answers.stuck && answers.other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_is_read_again_once_its_blocked_read_has_returned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
