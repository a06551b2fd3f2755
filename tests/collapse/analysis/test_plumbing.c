// Which frame a wait is charged to.
#include "collapse/analysis/plumbing.h"
#include "tests/support/unit.h"

enum { PLUMBING = 1, LANGUAGE = 2, NATIVE = 4, HOST = 8 };

static stack_id push(struct profile *profile, stack_id parent, const char *name, unsigned marks)
{
    frame_id id = profile_named_frame(profile, FRAME_CODE, name);
    struct frame *frame = &profile->frames.data[id];
    frame->is_plumbing = marks & PLUMBING;
    frame->is_language = marks & LANGUAGE;
    frame->has_address = marks & NATIVE;
    frame->is_host = marks & HOST;
    return profile_stack(profile, parent, id);
}

static void assert_charged_to(const struct profile *profile, stack_id stack, stack_id expected)
{
    CLEANUP(free_ptr) stack_id *all = stacks_outside_plumbing(profile);
    assert_int_equal(stack_outside_plumbing(profile, stack), expected);
    assert_int_equal(all[stack], expected);
}

TEST(the_programs_own_frame_comes_before_its_languages_library)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    stack_id own = push(profile, 0, "py::serve", LANGUAGE);
    stack_id library = push(profile, own, "py::Queue.get", LANGUAGE | PLUMBING);
    assert_charged_to(profile, push(profile, library, "sem_wait", NATIVE | PLUMBING), own);
}

TEST(without_one_the_librarys_innermost_frame_serves)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    stack_id outer = push(profile, 0, "py::_worker", LANGUAGE | PLUMBING);
    stack_id inner = push(profile, outer, "py::Queue.get", LANGUAGE | PLUMBING);
    assert_charged_to(profile, push(profile, inner, "sem_wait", NATIVE | PLUMBING), inner);
}

TEST(a_stack_of_native_plumbing_stays_whole)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    stack_id go = push(profile, 0, "runtime.sysmon", LANGUAGE | NATIVE | PLUMBING);
    stack_id leaf = push(profile, go, "nanosleep", NATIVE | PLUMBING);
    assert_charged_to(profile, leaf, leaf);
}

TEST(a_library_is_bare_below_its_launcher_but_not_below_a_program_that_embeds_it)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    stack_id embedder = push(profile, 0, "send_mail", NATIVE);
    for (int is_embedded = 0; is_embedded < 2; is_embedded++) {
        stack_id host = push(profile, is_embedded ? embedder : 0, "PyRun_File", NATIVE | HOST);
        stack_id library = push(profile, host, "py::Queue.get", LANGUAGE | PLUMBING);
        stack_id leaf = push(profile, library, "sem_wait", NATIVE | PLUMBING);
        assert_int_equal(stack_in_bare_library(profile, leaf), is_embedded ? 0 : library);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_own_frame_comes_before_its_languages_library),
        cmocka_unit_test(without_one_the_librarys_innermost_frame_serves),
        cmocka_unit_test(a_stack_of_native_plumbing_stays_whole),
        cmocka_unit_test(
            a_library_is_bare_below_its_launcher_but_not_below_a_program_that_embeds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
