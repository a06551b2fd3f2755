#include "collapse/profile/copier.h"
#include "tests/support/unit.h"

static stack_id call(struct profile *profile, stack_id caller, const char *name)
{
    return profile_stack(profile, caller, profile_named_frame(profile, FRAME_CODE, name));
}

static void assert_copies_alone(struct copier *copier, stack_id stack, const char *leaf)
{
    CLEANUP(profile_destroy_at_exit) struct profile *to = profile_create();
    copier_redirect(copier, to);
    stack_id copy = copier_stack(copier, stack);
    assert_int_equal(copier_stack(copier, stack), copy);
    assert_int_equal(copier_stack(copier, 0), 0);
    assert_int_equal(to->stacks.len, 3);
    assert_int_equal(copy, call(to, call(to, 0, "main"), leaf));
}

TEST(a_redirected_copier_forgets_what_it_has_copied)
{
    CLEANUP(profile_destroy_at_exit) struct profile *from = profile_create();
    stack_id root = call(from, 0, "main");
    stack_id left = call(from, root, "left"), right = call(from, root, "right");
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, from, NULL);
    assert_copies_alone(&copier, left, "left");
    assert_copies_alone(&copier, right, "right");
    // As after billions of ids.
    copier.highest = UINT32_MAX - 1;
    assert_copies_alone(&copier, left, "left");
    assert_copies_alone(&copier, right, "right");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_redirected_copier_forgets_what_it_has_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
