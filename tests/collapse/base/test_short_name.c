#include "collapse/base/short_name.h"
#include "collapse/base/text.h"
#include "tests/support/unit.h"

#include <string.h>

static const char MAP[] = "std::map<int, long, std::less<int> >::lower_bound";

static const struct {
    const char *name;
    size_t room;
    const char *fitted;
} cases[] = {
    {MAP, 49, MAP},
    {MAP, 48, "std::map<…>::lower_bound"},
    {MAP, 20, "…map<…>::lower_bound"},
    {MAP, 18, "map…::lower_bound"},
    {MAP, 12, "…lower_bound"},
    {MAP, 11, "lower_bound"},
    {MAP, 8, "lower_b…"},
    {"std::__sort<std::vector<int>::iterator, by::size>", 12, "…__sort<…>"},
    {"std::operator<< <std::char_traits<char> >", 20, "std::operator<< <…>"},
    {"Handle<a::B>::operator->::get", 5, "…get"},
    {"tree::Walk<a::B>::operator()", 12, "…operator()"},
    {"(anonymous namespace)::parse", 8, "…parse"},
    {"<a::Queue as core::iter::Iterator>::next", 14, "<a::Que…::next"},
    {"server::worker::run::{{closure}}", 17, "…run::{{closure}}"},
    {"org.example.shop.Basket.<init>", 14, "…Basket.<init>"},
    {"example.org/shop/store.(*Basket).Add", 14, "…(*Basket).Add"},
    {"gen_server:handle_msg/6", 14, "…handle_msg/6"},
    {"py::parse (json/decoder.py:12)", 12, "parse (json…"},
    {"libjemalloc.so.2+0x39c30", 15, "libjem…+0x39c30"},
    {"./build.sh --fast src/parser.c", 18, "./build.sh …rser.c"},
    {"ééééé::🔥🔥", 4, "…🔥🔥"},
    {"never<closed::f", 6, "never…"},
};

TEST(the_own_name_stays)
{
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        CLEANUP(free_ptr) char *fitted = short_name(cases[i].name, cases[i].room, "…");
        assert_string_equal(fitted, cases[i].fitted);
    }
}

TEST(every_name_fits_every_room)
{
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        for (size_t room = 4; room < 60; room++) {
            CLEANUP(free_ptr) char *fitted = short_name(cases[i].name, room, "...");
            assert_in_range(text_characters(fitted), 1, room);
            assert_true(text_is_clean(fitted, strlen(fitted)));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_own_name_stays),
                                       cmocka_unit_test(every_name_fits_every_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
