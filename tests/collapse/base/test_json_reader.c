#include "collapse/base/json_reader.h"
#include "tests/support/unit.h"

#define BYTES(literal) literal, sizeof(literal) - 1
#define REPLACED "\xef\xbf\xbd"
#define GRINNING_FACE "\xf0\x9f\x98\x80"

// The copy has no spare bytes, so that a sanitizer sees a read past its end.
static struct error *decode(const char *json, struct text *decoded)
{
    CLEANUP(free_ptr) char *copy = mem_strdup(json);
    CLEANUP(json_document_deinit) struct json_document document = {0};
    TRY(json_document_init(&document, (struct bytes){(const uint8_t *)copy, strlen(copy)}));
    json_string(json_root(&document), decoded);
    return NULL;
}

static void assert_decodes(const char *inside_quotes, const char *expected, size_t len)
{
    CLEANUP(free_ptr) char *json = mem_printf("\"%s\"", inside_quotes);
    CLEANUP(text_deinit) struct text decoded = {0};
    assert_null(decode(json, &decoded));
    if (decoded.len != len || memcmp(text_str(&decoded), expected, len) != 0)
        fail_msg("%s became '%s', of %zu bytes", json, text_str(&decoded), decoded.len);
}

TEST(escapes_are_undone)
{
    static const struct {
        const char *json, *bytes;
        size_t len;
    } cases[] = {
        {"", BYTES("")},
        {"plain \xc3\xa9", BYTES("plain \xc3\xa9")},
        {"\\\"\\\\\\/\\b\\f\\n\\r\\t", BYTES("\"\\/\b\f\n\r\t")},
        {"C:\\\\new\\\\", BYTES("C:\\new\\")},
        {"\\\\u0041", BYTES("\\u0041")},
        {"\\u005cn\\u0022", BYTES("\\n\"")},
        {"\\u00412", BYTES("A2")},
        {"a\\u0000z", BYTES("a\0z")},
        // Bytes that are not UTF-8 are left for whoever shows the text.
        {"\xff\\n\xc3", BYTES("\xff\n\xc3")},

        // The ends of each length of UTF-8, in both cases of digit.
        {"\\u007f\\u0080", BYTES("\x7f\xc2\x80")},
        {"\\u07FF\\u0800", BYTES("\xdf\xbf\xe0\xa0\x80")},
        {"\\ud7ff\\uE000\\uffff", BYTES("\xed\x9f\xbf\xee\x80\x80\xef\xbf\xbf")},
        {"\\ud800\\udc00", BYTES("\xf0\x90\x80\x80")},
        {"\\uDBFF\\uDFFF", BYTES("\xf4\x8f\xbf\xbf")},
        {"<\\ud83d\\ude00>", BYTES("<" GRINNING_FACE ">")},
        // U+2D800, whose low 16 bits look like a surrogate.
        {"\\ud876\\udc00", BYTES("\xf0\xad\xa0\x80")},

        // Half a pair takes nothing else with it.
        {"\\ud83d", BYTES(REPLACED)},
        {"\\ude00", BYTES(REPLACED)},
        {"\\ud83dx", BYTES(REPLACED "x")},
        {"\\ud83d\\n", BYTES(REPLACED "\n")},
        {"\\ud83d\\u0041", BYTES(REPLACED "A")},
        {"\\ud83d\\\\ude00", BYTES(REPLACED "\\ude00")},
        {"\\ud83d \\ude00", BYTES(REPLACED " " REPLACED)},
        {"\\ude00\\ud83d", BYTES(REPLACED REPLACED)},
        {"\\ud83d\\ud83d\\ude00", BYTES(REPLACED GRINNING_FACE)},
        {"\\ud83d\\ude00\\ude00", BYTES(GRINNING_FACE REPLACED)},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_decodes(cases[i].json, cases[i].bytes, cases[i].len);
}

TEST(a_broken_escape_is_refused_where_it_breaks)
{
    static const struct {
        const char *json, *message;
    } cases[] = {
        {"\"\\", "offset 2: the JSON is cut short"},
        {"\"\\\"", "offset 3: the JSON is cut short"},
        {"\"\\u", "offset 3: the JSON is cut short"},
        {"\"\\u00e", "offset 6: the JSON is cut short"},
        {"\"\\ud83d\\", "offset 8: the JSON is cut short"},
        {"\"\\ud83d\\ude", "offset 11: the JSON is cut short"},
        {"\"\\u00e\"", "offset 6: this is not valid JSON"},
        {"\"\\ud83d\\u\"", "offset 9: this is not valid JSON"},
        {"\"\\u0x41\"", "offset 4: this is not valid JSON"},
        {"\"\\U0041\"", "offset 2: this is not valid JSON"},
        {"\"\\x41\"", "offset 2: this is not valid JSON"},
        {"\"a\tb\"", "offset 2: this is not valid JSON"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        CLEANUP(text_deinit) struct text decoded = {0};
        CLEANUP(free_ptr) char *expected = mem_printf("line 1, %s", cases[i].message);
        struct error *err = decode(cases[i].json, &decoded);
        assert_non_null(err);
        assert_string_equal(err->message, expected);
        error_destroy(err);
    }
}

TEST(any_other_value_is_the_empty_string)
{
    CLEANUP(text_deinit) struct text decoded = {0};
    text_printf(&decoded, "earlier");
    assert_null(decode("[\"a\"]", &decoded));
    assert_string_equal(decoded.data, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_are_undone),
        cmocka_unit_test(a_broken_escape_is_refused_where_it_breaks),
        cmocka_unit_test(any_other_value_is_the_empty_string),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
