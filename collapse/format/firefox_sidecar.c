// Names frames from samply's "NAME.syms.json", which lists the symbol at each sampled address.
#include "collapse/format/firefox.h"
#include "collapse/format/tidy_symbol.h"
#include "collapse/profile/resolve.h"

#include <ctype.h>
#include <sys/stat.h>

struct symbol {
    struct json value;
    size_t addresses; // how many lead to it
};

struct sidecar {
    VEC(struct json) strings;
    struct strings keys;        // the ids and names of the libraries
    VEC(struct json) libraries; // by key

    // The library of the module that is being named.
    struct module_ref module;
    VEC(struct symbol) symbols;
    struct int_map rows; // from an address to its symbol, plus one

    struct strings texts;
    VEC(struct source_frame) frames;
};

static void sidecar_deinit(struct sidecar *sidecar)
{
    vec_deinit(&sidecar->strings);
    strings_deinit(&sidecar->keys);
    vec_deinit(&sidecar->libraries);
    vec_deinit(&sidecar->symbols);
    int_map_deinit(&sidecar->rows);
    strings_deinit(&sidecar->texts);
    vec_deinit(&sidecar->frames);
}

static struct json *library_slot(struct sidecar *sidecar, const char *key, size_t len)
{
    string_id id = strings_intern(&sidecar->keys, key, len);
    while (sidecar->libraries.len <= id)
        vec_push(&sidecar->libraries, (struct json){0});
    return &sidecar->libraries.data[id];
}

// A library is known by its debug id, a Breakpad id with dashes; one with no build id by its name.
static void index_libraries(struct sidecar *sidecar, struct json root)
{
    CLEANUP(text_deinit) struct text text = {0};
    json_each(library, json_get(root, "data")) {
        json_string(json_get(library, "debug_name"), &text);
        *library_slot(sidecar, text.data, text.len) = library;
        json_string(json_get(library, "debug_id"), &text);
        size_t len = 0;
        for (size_t i = 0; i < text.len && len < 32; i++)
            if (text.data[i] != '-')
                text.data[len++] = (char)toupper((uint8_t)text.data[i]);
        *library_slot(sidecar, text.data, len) = library;
    }
}

static void load_library(struct sidecar *sidecar, struct module_ref module)
{
    struct json library = *module.build_id
                              ? *library_slot(sidecar, breakpad_id_of(module.build_id).text, 32)
                              : *library_slot(sidecar, module.name, strlen(module.name));
    sidecar->module = module;
    sidecar->symbols.len = 0;
    int_map_deinit(&sidecar->rows);
    json_each(symbol, json_get(library, "symbol_table"))
        vec_push(&sidecar->symbols, (struct symbol){symbol, 0});
    json_each(pair, json_get(library, "known_addresses")) {
        uint64_t row = json_int(json_next(json_first(pair)), -1);
        if (row < sidecar->symbols.len) {
            sidecar->symbols.data[row].addresses++;
            int_map_set(&sidecar->rows, json_int(json_first(pair), -1), row + 1);
        }
    }
}

static const char *text_at(struct sidecar *sidecar, struct json index, bool is_function)
{
    uint64_t row = json_int(index, -1);
    if (row >= sidecar->strings.len || json_equals(sidecar->strings.data[row], "UNKNOWN"))
        return NULL;
    CLEANUP(text_deinit) struct text text = {0};
    json_string(sidecar->strings.data[row], &text);
    const char *kept = is_function ? tidy_symbol(text.data) : text.data;
    return strings_text(&sidecar->texts, strings_intern(&sidecar->texts, kept, strlen(kept)));
}

static void add_inlined_frames(struct sidecar *sidecar, struct json innermost_first)
{
    size_t count = json_length(innermost_first);
    vec_reserve(&sidecar->frames, count);
    sidecar->frames.len = count;
    json_each(frame, innermost_first)
        sidecar->frames.data[--count] = (struct source_frame){
            .function = text_at(sidecar, json_get(frame, "function"), true) ?: "[unnamed]",
            .file = text_at(sidecar, json_get(frame, "file"), false),
            .line = json_int(json_get(frame, "line"), 0),
        };
}

static struct resolution resolve(void *context, struct module_ref module, uint64_t address)
{
    struct sidecar *sidecar = context;
    if (module.name != sidecar->module.name || module.build_id != sidecar->module.build_id)
        load_library(sidecar, module);
    uint64_t row = int_map_get(&sidecar->rows, address);
    struct symbol symbol = row ? sidecar->symbols.data[row - 1] : (struct symbol){0};
    const char *name = text_at(sidecar, json_get(symbol.value, "symbol"), true);
    if (!name)
        return (struct resolution){0};
    // samply keeps the lines and inlined calls of only the first address that it saw in a symbol.
    sidecar->frames.len = 0;
    if (symbol.addresses == 1)
        add_inlined_frames(sidecar, json_get(symbol.value, "frames"));
    if (!sidecar->frames.len)
        vec_push(&sidecar->frames, (struct source_frame){0});
    sidecar->frames.data[0].function = name;
    return (struct resolution){.frames = sidecar->frames.data, .count = sidecar->frames.len};
}

static struct error *apply(struct reader *reader, const char *path)
{
    CLEANUP(input_destroy_at_exit) struct input *input = NULL;
    CLEANUP(json_document_deinit) struct json_document document = {0};
    struct bytes whole;
    TRY(input_open(path, &input));
    TRY(input_whole(input, &whole));
    TRY(json_document_init(&document, whole));

    CLEANUP(sidecar_deinit) struct sidecar sidecar = {0};
    json_each(string, json_get(json_root(&document), "string_table"))
        vec_push(&sidecar.strings, string);
    index_libraries(&sidecar, json_root(&document));
    CLEANUP(profile_destroy_at_exit) struct profile *unnamed = reader->profile;
    reader->profile = profile_resolve(unnamed, (struct resolver){resolve, .context = &sidecar});
    return NULL;
}

void firefox_apply_sidecar(struct reader *reader)
{
    const char *end = strrchr(path_basename(reader->path), '.') ?: strchr(reader->path, '\0');
    CLEANUP(free_ptr)
    char *path = mem_printf("%.*s.syms.json", (int)(end - reader->path), reader->path);
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    CLEANUP(error_destroy_at_exit) struct error *err = apply(reader, path);
    if (err)
        reader_note(reader, "no names from %s: %s", path, err->message);
}
