#include "pmp/object/retirement.h"
#include "tests/support/unit.h"

enum { OWN = 1, CONTAINER, VOLUME };

static const struct pins on_own = {.mount = OWN, .root_mount = OWN};
static const struct pins deleted = {.mount = OWN, .root_mount = OWN, .is_deleted = true};
static const struct pins on_volume = {.mount = VOLUME, .root_mount = OWN};
static const struct pins in_container = {.mount = CONTAINER, .root_mount = CONTAINER};
static const struct pins on_containers_volume = {.mount = VOLUME, .root_mount = CONTAINER};
static const struct pins vdso = {.root_mount = OWN};
static const struct pins generated = {.root_mount = OWN, .is_single_use = true};

TEST(only_what_could_be_in_the_way_is_watched)
{
    assert_int_equal(pins_stakes(on_own, OWN), 0);
    assert_int_equal(pins_stakes(vdso, OWN), 0);
    assert_int_equal(pins_stakes(generated, OWN), STAKE_PROGRAM);
    assert_int_equal(pins_stakes(deleted, OWN), STAKE_PROGRAM | STAKE_MAPPING);
    assert_int_equal(pins_stakes(on_volume, OWN), STAKE_PROGRAM | STAKE_MAPPING);
    assert_int_equal(pins_stakes(in_container, OWN), STAKE_PROGRAM | STAKE_ROOT);
    assert_int_equal(pins_stakes(on_containers_volume, OWN),
                     STAKE_PROGRAM | STAKE_ROOT | STAKE_MAPPING);
}

static bool retires_beside(struct pins unmapped, struct pins mapped)
{
    struct retirement_case two[] = {{.pins = unmapped}, {.pins = mapped, .is_mapped = true}};
    retirement_decide(&(retirement_cases){two, 2, 2}, OWN, 10);
    assert_false(two[1].retires);
    return two[0].retires;
}

TEST(an_unmapped_object_stays_only_while_it_harms_nobody)
{
    assert_false(retires_beside(on_own, in_container));
    assert_false(retires_beside(vdso, in_container));
    assert_true(retires_beside(deleted, deleted));
    assert_true(retires_beside(generated, generated));
    assert_true(retires_beside(on_volume, on_own));
    assert_false(retires_beside(on_volume, on_volume));
    assert_true(retires_beside(in_container, on_own));
    assert_false(retires_beside(in_container, on_containers_volume));
    assert_true(retires_beside(on_containers_volume, on_volume));
    assert_true(retires_beside(on_containers_volume, in_container));
}

TEST(unmapped_objects_do_not_keep_each_other)
{
    struct retirement_case two[] = {{.pins = on_volume}, {.pins = on_volume}};
    retirement_decide(&(retirement_cases){two, 2, 2}, OWN, 10);
    assert_true(two[0].retires && two[1].retires);
}

TEST(the_spare_ones_are_those_used_last)
{
    struct retirement_case all[] = {
        {.pins = on_own, .last_use = 3},  {.pins = on_own, .last_use = 2},
        {.pins = deleted, .last_use = 5}, {.pins = on_own, .is_mapped = true, .last_use = 1},
        {.pins = on_own, .last_use = 4},
    };
    const bool retires[] = {false, true, true, false, false};
    retirement_decide(&(retirement_cases){all, ARRAY_LEN(all), ARRAY_LEN(all)}, OWN, 2);
    for (size_t i = 0; i < ARRAY_LEN(all); i++)
        assert_int_equal(all[i].retires, retires[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_could_be_in_the_way_is_watched),
        cmocka_unit_test(an_unmapped_object_stays_only_while_it_harms_nobody),
        cmocka_unit_test(unmapped_objects_do_not_keep_each_other),
        cmocka_unit_test(the_spare_ones_are_those_used_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
