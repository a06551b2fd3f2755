#include "pmp/symbol/kernel_symbols.h"
#include "tests/support/unit.h"

static const char listing[] = "ffffffff81000000 T first\n"
                              "ffffffff81000100 t second.isra.0\n"
                              "\nnonsense\nffffffff81000180\nffffffff81000190 T\n"
                              "ffffffff81000200 D variable\n"
                              "ffffffffc0000000 t in_module\t[ext4]";

// Names a wait that has these addresses, outermost first, and checks the names.
static void expect(const char *text, const uint64_t *addrs, size_t count, const char *const *names,
                   size_t name_count)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_create();
    stack_id wait = 0;
    for (size_t i = 0; i < count; i++) {
        struct frame frame = {.kind = FRAME_KERNEL, .address = addrs[i], .has_address = true};
        wait = profile_stack(profile, wait, profile_frame(profile, frame));
    }
    profile_add_run(profile, profile_thread(profile, (struct thread_key){0}),
                    (struct run){.weight = 1, .wait = wait});
    assert_true(kernel_symbols_are_needed(profile));

    struct kernel_symbols *symbols = kernel_symbols_parse(text);
    CLEANUP(profile_destroy_at_exit) struct profile *named = kernel_symbols_name(symbols, profile);
    kernel_symbols_destroy(symbols);
    assert_false(kernel_symbols_are_needed(named));
    stack_id stack = named->threads.data[0].runs.data[0].wait;
    for (size_t i = name_count; i-- > 0; stack = profile_parent(named, stack))
        assert_string_equal(profile_text(named, profile_leaf(named, stack)->name), names[i]);
    assert_int_equal(stack, 0);
}

TEST(functions_are_named_and_the_rest_is_not_guessed)
{
    const uint64_t addrs[] = {0xffffffff810000ff, 0xffffffff81000100, 0xffffffff81000208,
                              0xffffffff80000000, 0xffffffffc0000010, 0xffffffffc1000000};
    const char *const names[] = {"first_[k]", "second_[k]", "[kernel]_[k]", "in_module_[k]",
                                 "[kernel]_[k]"};
    expect(listing, addrs, ARRAY_LEN(addrs), names, ARRAY_LEN(names));
}

TEST(hidden_addresses_give_one_frame)
{
    const uint64_t addrs[] = {0xffffffff81000000, 0xffffffff81000100};
    expect("0000000000000000 T first\n", addrs, ARRAY_LEN(addrs), (const char *[]){"[kernel]_[k]"},
           1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_named_and_the_rest_is_not_guessed),
        cmocka_unit_test(hidden_addresses_give_one_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
