#include "collapse/format/firefox.h"
#include "pmp/hang/saved/check.h"
#include "pmp/hang/saved/fields.h"
#include "pmp/hang/saved/saved_dump.h"
#include "pmp/runtime/plumbing.h"
#include "pmp/runtime/runtimes.h"
#include "pmp/runtime/wait_names.h"

#include <math.h>

struct loader {
    struct snapshot *snapshot;
    id_list stacks;
    struct text text; // of the value in hand, if that is a string
};

static void loader_deinit(struct loader *loader)
{
    snapshot_destroy(loader->snapshot);
    vec_deinit(&loader->stacks);
    text_deinit(&loader->text);
}

// A function may have that name too, but no member of a profile has.
bool saved_dump_owns_head(struct bytes head)
{
    static const char key[] = "\"pmp_dump\"", space[] = " \t\r\n";
    const char *at = (const char *)head.data;
    if (!head.size || at[strspn(at, space)] != '{')
        return false;
    while ((at = strstr(at, key))) {
        at += strlen(key);
        if (at[strspn(at, space)] == ':')
            return true;
    }
    return false;
}

static bool store(void *into, size_t size, uint64_t value)
{
    memcpy(into, &value, size);
    return true;
}

static bool read_whole(struct json value, enum field_type type, void *into, size_t size)
{
    long double limit = ldexpl(1, 8 * (int)size - (type != FIELD_UNSIGNED));
    long double number = json_number(value, limit);
    return number < limit && number >= (type == FIELD_SIGNED ? -limit : 0) &&
           number == rintl(number) &&
           store(into, size, number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number);
}

static bool read_address(const char *text, void *into)
{
    size_t digits = text_starts_with(text, "0x") ? strspn(text + 2, "0123456789abcdef") : 0;
    return digits && digits <= 16 && !text[2 + digits] &&
           store(into, sizeof(uint64_t), strtoull(text, NULL, 16));
}

static bool read_choice(const struct field *field, const char *text, void *into)
{
    for (size_t i = 0; field->names[i]; i++)
        if (strcmp(field->names[i], text) == 0)
            return store(into, field->size, i);
    return false;
}

static bool read_syscall(struct json value, const char *name, long *number)
{
    if (!json_is_string(value))
        return read_whole(value, FIELD_SIGNED, number, sizeof(*number));
    *number = syscall_number(name) >= 0 ? syscall_number(name) : SYSCALL_OF_ANOTHER_SYSTEM;
    return true;
}

static bool read_texts(struct loader *loader, struct json list, struct text *texts)
{
    json_each(name, list) {
        json_string(name, &loader->text);
        text_append_clean(texts, text_str(&loader->text), loader->text.len);
        text_append(texts, "", 1);
    }
    return json_is_array(list);
}

static bool read_lock_words(const char *key, const struct lock_words **words)
{
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        *words = (*runtime)->frames ? (*runtime)->frames->locks : NULL;
        for (; *words && (*words)->key; ++*words)
            if (strcmp((*words)->key, key) == 0)
                return true;
    }
    return false;
}

static bool read_task_kind(const char *name, const struct task_reader **kind)
{
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if (strcmp((*runtime)->name, name) == 0)
            *kind = (*runtime)->tasks;
    return *kind;
}

static bool read_plain(struct loader *loader, const struct field *field, struct json value,
                       void *into)
{
    json_string(value, &loader->text);
    const char *text = text_str(&loader->text);
    switch (field->type) {
    case FIELD_FLAG:
        *(bool *)into = json_is_true(value);
        return json_is_true(value) || *value.at == 'f';
    case FIELD_SIGNED:
    case FIELD_UNSIGNED:
    case FIELD_NATURAL:
        return read_whole(value, field->type, into, field->size);
    case FIELD_ADDRESS:
        return read_address(text, into);
    case FIELD_REAL:
        *(double *)into = (double)fmaxl(fminl(json_number(value, 0), 1e30L), -1);
        return json_is_number(value);
    case FIELD_STRING:
        *(string_id *)into = snapshot_string(loader->snapshot, text);
        return json_is_string(value);
    case FIELD_NAME:
        snapshot_copy_name(into, text);
        return json_is_string(value);
    case FIELD_CHOICE:
        return read_choice(field, text, into);
    case FIELD_STACK: {
        uint64_t row = json_int(value, -1);
        return row < loader->stacks.len && store(into, field->size, loader->stacks.data[row]);
    }
    case FIELD_SYSCALL:
        return read_syscall(value, text, into);
    case FIELD_TEXTS:
        return read_texts(loader, value, into);
    case FIELD_LOCK_WORDS:
        return read_lock_words(text, into);
    case FIELD_TASK_KIND:
        return read_task_kind(text, into);
    case FIELD_OBJECT:
    case FIELD_HOLDERS:
        break;
    }
    return false;
}

static struct error *read_members(struct loader *loader, const struct field *fields,
                                  struct json object, void *row)
{
    if (*object.at != '{')
        return json_error(object, "this should be an object");
    for (const struct field *field = fields; field->key; field++) {
        struct json value = json_get(object, field->key);
        void *into = (char *)row + field->offset;
        if (!value.at || *value.at == 'n')
            continue;
        if (field->type == FIELD_OBJECT) {
            TRY(read_members(loader, field->members, value, into));
        } else if (field->type == FIELD_HOLDERS && json_is_array(value)) {
            holder_list *holders = into;
            json_each(holder, value) {
                vec_push(holders, (struct holder){0});
                TRY(read_members(loader, field->members, holder, vec_last(holders)));
            }
        } else if (!read_plain(loader, field, value, into)) {
            return json_error(value, "this is no value that pmp knows for \"%s\"", field->key);
        }
    }
    return NULL;
}

static pid_t id_in(struct json row, const char *key)
{
    int64_t id = json_int(json_get(row, key), 0);
    return id > 0 && id <= INT32_MAX ? (pid_t)id : 0;
}

static struct error *read_process(struct loader *loader, struct json row)
{
    pid_t pid = id_in(row, "pid");
    if (!pid || snapshot_process(loader->snapshot, pid))
        return json_error(row, "this process has no pid of its own");
    return read_members(loader, process_fields, row,
                        snapshot_add_process(loader->snapshot, pid, ""));
}

static struct error *read_thread(struct loader *loader, struct json row)
{
    struct snapshot *snapshot = loader->snapshot;
    pid_t pid = id_in(row, "pid"), tid = id_in(row, "tid");
    if (!tid || snapshot_thread(snapshot, tid) || !snapshot_process(snapshot, pid))
        return json_error(row, "this thread has no tid of its own, or no listed process");
    struct snapshot_thread *thread = snapshot_add_thread(snapshot, pid, tid, "");
    thread->blocked.is_running = false;
    TRY(read_members(loader, thread_fields, row, thread));
    const char *fault = saved_thread_fault(snapshot, thread);
    return fault ? json_error(row, "this thread %s", fault) : NULL;
}

static struct error *read_tasks(struct loader *loader, struct json rows, bool is_first)
{
    struct snapshot *snapshot = loader->snapshot;
    json_each(row, rows) {
        struct snapshot_task task = {0};
        TRY(read_members(loader, task_fields, row, &task));
        if (!task.kind || (!is_first && !snapshot_process(snapshot, task.pid)))
            return json_error(row, "this task has no runtime, or no listed process");
        vec_push(is_first ? &snapshot->first_tasks : &snapshot->tasks, task);
    }
    return NULL;
}

static struct error *read_rows(struct loader *loader, struct json root)
{
    static const char *const tables[] = {"processes", "threads", "tasks", "first_tasks"};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        if (!json_is_array(json_get(root, tables[i])))
            return json_error(root, "this dump lacks its list \"%s\"", tables[i]);
    TRY(read_members(loader, snapshot_fields, root, loader->snapshot));
    json_each(row, json_get(root, "processes"))
        TRY(read_process(loader, row));
    json_each(row, json_get(root, "threads"))
        TRY(read_thread(loader, row));
    TRY(read_tasks(loader, json_get(root, "tasks"), false));
    TRY(read_tasks(loader, json_get(root, "first_tasks"), true));
    const char *fault = saved_snapshot_fault(loader->snapshot);
    return fault ? json_error(root, "this dump %s", fault) : NULL;
}

static struct error *check_version(struct json root)
{
    struct json version = json_get(root, "pmp_dump");
    if (json_int(version, 0) > SAVED_DUMP_VERSION)
        return json_error(version, "a newer pmp saved this dump; this one reads up to version %d",
                          SAVED_DUMP_VERSION);
    if (json_int(version, 0) < 1)
        return json_error(version.at ? version : root, "this is no dump that pmp has saved");
    return NULL;
}

struct error *saved_dump_read(struct input *input, struct snapshot **out)
{
    CLEANUP(reader_deinit)
    struct reader reader = {
        .input = input, .options.wants_times = true, .profile = profile_create()};
    CLEANUP(loader_deinit) struct loader loader = {.snapshot = snapshot_create()};
    struct json root;
    TRY(reader_json(&reader, &root));
    TRY(check_version(root));
    struct json tables = json_get(root, "profile");
    if (!tables.at)
        return json_error(root, "this dump lacks its \"profile\"");
    TRY(firefox_read_own_tables(&reader, tables, &loader.stacks));
    struct profile *profile = reader.profile;
    reader.profile = loader.snapshot->profile;
    loader.snapshot->profile = profile;
    plumbing_mark(profile);
    profile_name_waits(profile);
    TRY(read_rows(&loader, root));
    *out = loader.snapshot;
    loader.snapshot = NULL;
    return NULL;
}
