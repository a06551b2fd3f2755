#include "collapse/format/firefox_tables.h"

#include <ctype.h>

// From version 71 an absent value is 0, and these bits say which are present.
enum { FRAME_INLINED = 1, FRAME_HAS_ADDRESS = 2, FRAME_HAS_CATEGORY = 4, FRAME_HAS_LINE = 16 };
enum { FUNC_HAS_RESOURCE = 4, FUNC_HAS_SOURCE = 8 };

void firefox_tables_deinit(struct firefox_tables *tables)
{
    id_list *lists[] = {&tables->libs,        &tables->strings,         &tables->sources,
                        &tables->resources,   &tables->funcs,           &tables->frames,
                        &tables->stacks,      &tables->category_states, &tables->frame_states,
                        &tables->stack_states};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        vec_deinit(lists[i]);
    vec_deinit(&tables->func_frames);
}

static void read_strings(struct firefox_tables *tables, struct json owner)
{
    struct json array = json_get(owner, "stringArray");
    if (!array.at)
        array = json_get(json_get(owner, "stringTable"), "_array");
    if (array.at)
        tables->strings.len = 0;
    json_each(string, array)
        vec_push(&tables->strings, reader_string(tables->reader, string));
}

static void read_libs(struct firefox_tables *tables, struct json root)
{
    struct reader *reader = tables->reader;
    CLEANUP(text_deinit) struct text build_id = {0};
    json_each(lib, json_get(root, "libs")) {
        json_string(json_get(lib, "codeId"), &build_id);
        for (char *digit = build_id.data; *digit; digit++)
            *digit = (char)tolower((uint8_t)*digit);
        struct module module = {.name = reader_string(reader, json_get(lib, "name")),
                                .path = reader_string(reader, json_get(lib, "path")),
                                .build_id = profile_string(reader->profile, build_id.data)};
        vec_push(&tables->libs, profile_module(reader->profile, module));
    }
}

static bool lists_parts(struct json category)
{
    enum running_part part = PART_UNKNOWN;
    json_each(name, json_get(category, "subcategories")) {
        if (part == PART_COUNT || !json_equals(name, part ? running_part_name(part) : "Other"))
            return false;
        part++;
    }
    return part == PART_COUNT;
}

// pmp's categories outlive its extension when the viewer saves the profile again.
static void read_categories(struct firefox_tables *tables, struct json root)
{
    bool has_blocked = false;
    json_each(category, json_get(json_get(root, "meta"), "categories")) {
        struct json name = json_get(category, "name");
        has_blocked |= json_equals(name, "Blocked");
        tables->has_parts |= json_equals(name, "Running") && lists_parts(category);
        vec_push(&tables->category_states, json_equals(name, "Running")   ? STATE_RUNNING
                                           : json_equals(name, "Blocked") ? STATE_SLEEPING
                                                                          : STATE_UNKNOWN);
    }
    if (!has_blocked)
        tables->category_states.len = 0;
}

// The ids that one column of a table refers to. The table need not be there.
static struct error *read_column(struct json owner, const char *name, const char *column,
                                 const id_list *ids, id_list *out)
{
    out->len = 0;
    const char *const columns[] = {column, NULL};
    if (!json_get(json_get(owner, name), column).at)
        return NULL;
    struct json_table table = json_table_open(owner, name, columns);
    while (json_table_next(&table))
        vec_push(out, json_table_id(&table, 0, ids));
    return json_table_finish(&table);
}

static struct error *read_funcs(struct firefox_tables *tables, struct json owner)
{
    enum { NAME, RESOURCE, FILE_NAME, SOURCE, FLAGS };
    static const char *const columns[] = {"name", "resource", "fileName", "source", "flags", NULL};
    tables->funcs.len = tables->func_frames.len = 0;
    vec_push(&tables->func_frames, (struct frame){0});
    struct json_table table = json_table_open(owner, "funcTable", columns);
    while (json_table_next(&table)) {
        int64_t flags = json_int(table.cells[FLAGS], -1);
        struct frame frame = {.name = json_table_id(&table, NAME, &tables->strings),
                              .file = json_table_id(&table, FILE_NAME, &tables->strings)};
        if (!frame.file && (flags & FUNC_HAS_SOURCE))
            frame.file = json_table_id(&table, SOURCE, &tables->sources);
        uint64_t resource = json_int(table.cells[RESOURCE], -1);
        // A resource that is no library may lie beyond the end of the column.
        if ((flags & FUNC_HAS_RESOURCE) && resource < tables->resources.len)
            frame.module = tables->resources.data[resource];
        vec_push(&tables->funcs, tables->func_frames.len);
        vec_push(&tables->func_frames, frame);
    }
    return json_table_finish(&table);
}

// Before symbolication, each address is a function named like "0x12ba".
static frame_id add_frame(struct reader *reader, struct frame frame)
{
    const char *name = profile_text(reader->profile, frame.name);
    bool is_address =
        text_starts_with(name, "0x") && !name[2 + strspn(name + 2, "0123456789abcdef")];
    if (is_address && frame.has_address && frame.module)
        return reader_unnamed_frame(reader, frame.module, frame.address);
    return reader_frame(reader, frame);
}

static firefox_state category_state(const struct firefox_tables *tables, struct json category,
                                    struct json subcategory)
{
    uint64_t index = json_int(category, -1);
    if (index >= tables->category_states.len)
        return STATE_UNKNOWN;
    enum thread_state state = tables->category_states.data[index];
    int64_t detail = json_int(subcategory, 0);
    if (state == STATE_RUNNING && tables->has_parts && detail > 0 && detail < PART_COUNT)
        return firefox_state_of(state, detail);
    bool has_detail = state == STATE_SLEEPING && detail > 0 && detail < STATE_COUNT - STATE_RUNNING;
    return has_detail ? STATE_RUNNING + detail : state;
}

static struct error *read_frames(struct firefox_tables *tables, struct json owner)
{
    enum { FUNC, ADDRESS, LIB, LINE, DEPTH, CATEGORY, SUBCATEGORY, FLAGS };
    static const char *const columns[] = {"func",     "address",     "lib",   "line", "inlineDepth",
                                          "category", "subcategory", "flags", NULL};
    tables->frames.len = tables->frame_states.len = 0;
    struct json_table table = json_table_open(owner, "frameTable", columns);
    while (json_table_next(&table)) {
        int64_t flags = json_int(table.cells[FLAGS], ~FRAME_INLINED);
        struct frame frame = tables->func_frames.data[json_table_id(&table, FUNC, &tables->funcs)];
        long double address = json_number(table.cells[ADDRESS], -1);
        frame.has_address = (flags & FRAME_HAS_ADDRESS) && address >= 0 && address <= UINT64_MAX;
        frame.address = frame.has_address ? (uint64_t)address : 0;
        if (flags & FRAME_HAS_ADDRESS)
            frame.module = json_table_id(&table, LIB, &tables->libs) ?: frame.module;
        int64_t line = json_int(table.cells[LINE], 0);
        frame.line = (flags & FRAME_HAS_LINE) && line > 0 ? line : 0;
        frame.inline_depth = json_table_amount(&table, DEPTH, flags & FRAME_INLINED, UINT32_MAX);
        vec_push(&tables->frames, add_frame(tables->reader, frame));
        vec_push(&tables->frame_states,
                 flags & FRAME_HAS_CATEGORY
                     ? category_state(tables, table.cells[CATEGORY], table.cells[SUBCATEGORY])
                     : STATE_UNKNOWN);
    }
    return json_table_finish(&table);
}

static struct error *read_stacks(struct firefox_tables *tables, struct json owner)
{
    enum { FRAME, PREFIX, PREFIX_OFFSET };
    static const char *const columns[] = {"frame", "prefix", "prefixOffset", NULL};
    tables->stacks.len = tables->stack_states.len = 0;
    struct json_table table = json_table_open(owner, "stackTable", columns);
    while (json_table_next(&table)) {
        size_t row = tables->stacks.len, back = json_table_amount(&table, PREFIX_OFFSET, 0, row);
        stack_id parent =
            back ? tables->stacks.data[row - back] : json_table_id(&table, PREFIX, &tables->stacks);
        firefox_state inherited = back ? tables->stack_states.data[row - back]
                                       : json_table_id(&table, PREFIX, &tables->stack_states);
        frame_id frame = json_table_id(&table, FRAME, &tables->frames);
        if (!frame)
            json_table_refuse(&table, FRAME, "names no frame");
        if (!table.cells[PREFIX].at && !table.cells[PREFIX_OFFSET].at)
            json_table_refuse(&table, PREFIX, "is missing");
        vec_push(&tables->stacks, profile_stack(tables->reader->profile, parent, frame));
        vec_push(&tables->stack_states,
                 json_table_id(&table, FRAME, &tables->frame_states) ?: inherited);
    }
    return json_table_finish(&table);
}

static struct error *read_stack_tables(struct firefox_tables *tables, struct json owner)
{
    TRY(read_column(owner, "resourceTable", "lib", &tables->libs, &tables->resources));
    TRY(read_funcs(tables, owner));
    TRY(read_frames(tables, owner));
    return read_stacks(tables, owner);
}

struct error *firefox_tables_read_shared(struct firefox_tables *tables, struct json root)
{
    struct json shared = json_get(root, "shared");
    read_libs(tables, root);
    read_categories(tables, root);
    read_strings(tables, shared);
    TRY(read_column(shared, "sources", "filename", &tables->strings, &tables->sources));
    tables->stacks_are_shared = json_get(shared, "stackTable").at;
    return tables->stacks_are_shared ? read_stack_tables(tables, shared) : NULL;
}

struct error *firefox_tables_read_thread(struct firefox_tables *tables, struct json thread)
{
    if (tables->stacks_are_shared)
        return NULL;
    read_strings(tables, thread);
    return read_stack_tables(tables, thread);
}
