#include "collapse/base/text.h"
#include "pmp/symbol/perf_map.h"
#include "tests/support/unit.h"

#include <stdio.h>

static void describe(void *descriptions, size_t index, struct source_frame frame)
{
    struct text *text = (struct text *)descriptions + index;
    text_printf(text, "%s", frame.function);
    if (frame.file)
        text_printf(text, " in %s:%u", frame.file, frame.line);
}

static void assert_found(FILE *map, uint64_t address, const char *expected)
{
    assert_int_equal(fflush(map), 0);
    CLEANUP(text_deinit) struct text found = {0};
    perf_map_search(fileno(map), (struct addresses){&address, 1}, describe, &found);
    assert_string_equal(text_str(&found), expected);
}

static void assert_name(const char *written, const char *expected)
{
    FILE *map = tmpfile();
    fprintf(map, "1000 10 %s\n", written);
    assert_found(map, 0x1000, expected);
    fclose(map);
}

TEST(later_entries_win_where_they_overlap)
{
    FILE *map = tmpfile();
    fputs("1000 100 old\n0x0000000000001040 0x10 new\n", map);
    assert_found(map, 0xfff, "");
    assert_found(map, 0x103f, "old");
    assert_found(map, 0x1040, "new");
    assert_found(map, 0x1050, "old");
    assert_found(map, 0x1100, "");
    fclose(map);
}

TEST(a_line_counts_only_once_it_is_whole)
{
    FILE *map = tmpfile();
    fputs("1000 10 first\n1000 10 sec", map);
    assert_found(map, 0x1000, "first");
    fputs("ond\n", map);
    assert_found(map, 0x1000, "second");
    fclose(map);
}

TEST(bad_lines_are_passed_over)
{
    FILE *map = tmpfile();
    fputs("1000 10 good\n\n1000 10\n1000 -1 sign\n1000x 10 junk\n10000000000001000 10 wide\n", map);
    fputs("1000 10 overlong", map);
    for (int i = 0; i < 20000; i++)
        fputs(" 1000 10 tail", map);
    fputs("\n2000 10 last\n", map);
    assert_found(map, 0x1000, "good");
    assert_found(map, 0x2000, "last");
    fclose(map);
}

TEST(no_line_is_lost_between_blocks)
{
    enum { COUNT = 30000 };
    static uint64_t addresses[COUNT];
    static struct text found[COUNT];
    FILE *map = tmpfile();
    for (int i = 0; i < COUNT; i++) {
        addresses[i] = 16 * i + 15;
        fprintf(map, "%x 10 f%d\n", 16 * i, i);
    }
    assert_int_equal(fflush(map), 0);
    perf_map_search(fileno(map), (struct addresses){addresses, COUNT}, describe, found);
    for (int i = 0; i < COUNT; i++) {
        CLEANUP(free_ptr) char *expected = mem_printf("f%d", i);
        assert_string_equal(text_str(&found[i]), expected);
        text_deinit(&found[i]);
    }
    fclose(map);
}

TEST(a_huge_sparse_map_is_read_from_its_end)
{
    FILE *map = tmpfile();
    assert_int_equal(fseek(map, 1L << 40, SEEK_SET), 0);
    fputs("\n1000 10 newest\n", map);
    assert_found(map, 0x1000, "newest");
    assert_found(map, 0x2000, "");
    fclose(map);
}

TEST(each_runtimes_names_are_made_plain)
{
    assert_name("JS:*work /my app/main.js:12:3", "work in /my app/main.js:12");
    assert_name("LazyCompile:~get size node:internal/url:7", "get size in node:internal/url:7");
    assert_name("JS:^ /app/main.js:4:9", "(anonymous main.js:4) in /app/main.js:4");
    assert_name("long app.Main.work(int, java.lang.String)", "app.Main.work");
    assert_name("py::Parser.read:/app/parse.py", "py::Parser.read in /app/parse.py:0");
    assert_name("$lists:map/2", "lists:map/2");
    assert_name("$shop:price/1-CodeInfoPrologue", "shop:price/1");
    assert_name("JS:o*hotLoop /app/main.js:2:1", "hotLoop in /app/main.js:2");
    assert_name("JS:*open /app/main.js:2:1", "open in /app/main.js:2");
    assert_name("StubRoutines (1)", "StubRoutines (1)");
    assert_name("RegExp:a b", "RegExp:a b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_entries_win_where_they_overlap),
        cmocka_unit_test(a_line_counts_only_once_it_is_whole),
        cmocka_unit_test(bad_lines_are_passed_over),
        cmocka_unit_test(no_line_is_lost_between_blocks),
        cmocka_unit_test(a_huge_sparse_map_is_read_from_its_end),
        cmocka_unit_test(each_runtimes_names_are_made_plain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
