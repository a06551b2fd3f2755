#include "collapse/base/notes.h"
#include "tests/support/unit.h"

TEST(a_topic_is_raised_once_and_is_no_line)
{
    CLEANUP(notes_destroy_at_exit) struct notes *notes = notes_create();
    assert_true(notes_raise_topic(notes, "libc.so.6"));
    assert_true(notes_raise_topic(notes, "nginx"));
    assert_false(notes_raise_topic(notes, "libc.so.6"));
    assert_null(notes_take(notes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_topic_is_raised_once_and_is_no_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
