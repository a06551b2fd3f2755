#include "collapse/base/clock.h"
#include "collapse/format/firefox.h"
#include "pmp/hang/saved/fields.h"
#include "pmp/hang/saved/saved_dump.h"
#include "pmp/runtime/runtimes.h"

#include <inttypes.h>

struct writer {
    struct json_writer json;
    const struct snapshot *snapshot;
};

static bool is_zeros(const uint8_t *bytes, size_t size)
{
    while (size && !bytes[size - 1])
        size--;
    return !size;
}

static void put_syscall(struct json_writer *json, const char *key, long number)
{
    if (syscall_name(number))
        json_put_string(json, key, syscall_name(number));
    else if (number != -1)
        json_put_int(json, key, number);
}

static void put_texts(struct json_writer *json, const char *key, const struct text *texts)
{
    json_begin_array(json, key);
    for (size_t at = 0; at < texts->len; at += strlen(texts->data + at) + 1)
        json_put_string(json, NULL, texts->data + at);
    json_end_array(json);
}

static const char *runtime_of_tasks(const struct task_reader *kind)
{
    const struct runtime *const *runtime = runtimes;
    while (*runtime && (*runtime)->tasks != kind)
        runtime++;
    return *runtime ? (*runtime)->name : NULL;
}

static void put_members(struct writer *writer, const struct field *fields, const void *row);

static void put_object(struct writer *writer, const char *key, const struct field *fields,
                       const void *row)
{
    json_begin_object(&writer->json, key);
    put_members(writer, fields, row);
    json_end_object(&writer->json);
}

#define PUT_ROWS(writer, key, fields, rows)             \
    do {                                                \
        json_begin_array(&(writer)->json, (key));       \
        vec_each(row_, (rows))                          \
            put_object((writer), NULL, (fields), row_); \
        json_end_array(&(writer)->json);                \
    } while (0)

static void put_field(struct writer *writer, const struct field *field, const void *value)
{
    struct json_writer *json = &writer->json;
    struct cursor number = cursor_at((struct bytes){value, field->size}, 0);
    const char *key = field->key;
    char hex[24];
    switch (field->type) {
    case FIELD_FLAG:
        return json_put_bool(json, key, true);
    case FIELD_SIGNED:
        return json_put_int(json, key, cursor_int(&number, field->size));
    case FIELD_UNSIGNED:
    case FIELD_NATURAL:
    case FIELD_STACK:
        return json_put_number(json, key, cursor_uint(&number, field->size));
    case FIELD_ADDRESS:
        snprintf(hex, sizeof(hex), "0x%" PRIx64, *(const uint64_t *)value);
        return json_put_string(json, key, hex);
    case FIELD_REAL:
        return json_put_number(json, key, *(const double *)value);
    case FIELD_STRING:
        return json_put_string(json, key,
                               snapshot_text(writer->snapshot, *(const string_id *)value));
    case FIELD_NAME:
        return json_put_string(json, key, value);
    case FIELD_CHOICE:
        return json_put_string(json, key, field->names[cursor_uint(&number, field->size)]);
    case FIELD_SYSCALL:
        return put_syscall(json, key, *(const long *)value);
    case FIELD_TEXTS:
        return put_texts(json, key, value);
    case FIELD_LOCK_WORDS:
        return json_put_string(json, key, (*(const struct lock_words *const *)value)->key);
    case FIELD_TASK_KIND:
        return json_put_string(json, key,
                               runtime_of_tasks(*(const struct task_reader *const *)value));
    case FIELD_OBJECT:
        return put_object(writer, key, field->members, value);
    case FIELD_HOLDERS:
        PUT_ROWS(writer, key, field->members, (const holder_list *)value);
        return;
    }
}

static void put_members(struct writer *writer, const struct field *fields, const void *row)
{
    for (const struct field *field = fields; field->key; field++) {
        const uint8_t *value = (const uint8_t *)row + field->offset;
        if (field->type == FIELD_SYSCALL || !is_zeros(value, field->size))
            put_field(writer, field, value);
    }
}

void saved_dump_write(const struct snapshot *snapshot, const char *verdict, FILE *out)
{
    struct writer writer = {{.out = out}, snapshot};
    struct json_writer *json = &writer.json;
    int64_t unix_ns = snapshot->origin.unix_ns;
    json_begin_object(json, NULL);
    json_put_int(json, "pmp_dump", SAVED_DUMP_VERSION);
    json_put_string(json, "verdict", verdict);
    json_put_string(json, "time", unix_ns ? time_with_date(unix_ns).text : NULL);
    put_members(&writer, snapshot_fields, snapshot);
    PUT_ROWS(&writer, "processes", process_fields, &snapshot->processes);
    PUT_ROWS(&writer, "threads", thread_fields, &snapshot->threads);
    PUT_ROWS(&writer, "tasks", task_fields, &snapshot->tasks);
    PUT_ROWS(&writer, "first_tasks", task_fields, &snapshot->first_tasks);
    firefox_write_own_tables(json, "profile", snapshot->profile);
    json_end_object(json);
    putc('\n', out);
}
