#include "collapse/base/intern.h"

#include <string.h>

struct wanted {
    const struct strings *strings;
    const char *text;
    size_t len;
};

static bool text_matches(const void *key, uint32_t id)
{
    const struct wanted *wanted = key;
    const struct string_row *row = &wanted->strings->rows.data[id - 1];
    return row->len == wanted->len && memcmp(row->text, wanted->text, row->len) == 0;
}

string_id strings_intern(struct strings *strings, const char *text, size_t len)
{
    if (!len)
        return 0;
    uint64_t hash = hash_bytes(text, len);
    struct wanted wanted = {strings, text, len};
    string_id id = hash_index_find(&strings->index, hash, text_matches, &wanted);
    if (id)
        return id;
    vec_push(&strings->rows, (struct string_row){mem_copy(text, len), len});
    hash_index_add(&strings->index, hash, strings->rows.len);
    return strings->rows.len;
}

const char *strings_text(const struct strings *strings, string_id id)
{
    return id ? strings->rows.data[id - 1].text : "";
}

size_t strings_len(const struct strings *strings, string_id id)
{
    return id ? strings->rows.data[id - 1].len : 0;
}

size_t strings_count(const struct strings *strings)
{
    return strings->rows.len + 1;
}

void strings_deinit(struct strings *strings)
{
    vec_each(row, &strings->rows)
        free(row->text);
    vec_deinit(&strings->rows);
    hash_index_deinit(&strings->index);
}
