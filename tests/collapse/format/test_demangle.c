#include "collapse/base/memory.h"
#include "collapse/format/demangle.h"
#include "tests/support/unit.h"

static void assert_becomes(const char *symbol, const char *expected)
{
    CLEANUP(free_ptr) char *name = demangle(symbol);
    assert_string_equal(name, expected);
}

TEST(arguments_versions_and_tags_go)
{
    assert_becomes("_ZN3app4workEi@@APP_1.0", "app::work");
    assert_becomes("_ZN3app4nameB5cxx11Ev", "app::name");
    assert_becomes("_Z3maxIiET_S0_S0_", "max<int>");
    assert_becomes("memcpy@GLIBC_2.2.5", "memcpy");
    assert_becomes("__GI___lll_lock_wait", "__lll_lock_wait");
}

TEST(copies_of_a_function_merge)
{
    assert_becomes("parse.part.0.cold", "parse");
    assert_becomes("parse.lto_priv.3", "parse");
    assert_becomes("parse.llvm.4C1A09", "parse");
    assert_becomes("_ZL5parsev.__uniq.1234.cold.1", "parse");
}

TEST(other_names_stay)
{
    static const char *const names[] = {"",          "i",     "_Z", "_Rubbish", "main.init.0",
                                        "main.part", ".cold", "@",  "__GI_"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        assert_becomes(names[i], names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_versions_and_tags_go),
        cmocka_unit_test(copies_of_a_function_merge),
        cmocka_unit_test(other_names_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
