#include "pmp/runtime/beam/modules.h"

#include "collapse/base/hash.h"

// Each record has its text at a fixed offset, after that text's 16-bit size, and is as long as that
// text and a fixed part. A module's is followed by its functions', and each of those by its lines'.
enum {
    DESCRIPTOR_FIRST = 16,
    ENTRY_NEXT = 0,
    ENTRY_PREVIOUS = 8,
    ENTRY_RECORD = 16,
    ENTRY_SIZE = 24,
    MODULE_KIND = 0,
    MODULE_BASE = 8,
    MODULE_FUNCTIONS = 16,
    MODULE_SIZE = 20,
    MODULE_TEXT = 26,
    MODULE_FIXED = 32,
    FUNCTION_START = 0,
    FUNCTION_END = 4,
    FUNCTION_LINES = 8,
    FUNCTION_TEXT = 14,
    FUNCTION_FIXED = 16,
    LINE_START = 0,
    LINE_NUMBER = 4,
    LINE_TEXT = 10,
    LINE_FIXED = 12,
};
enum { KIND_MODULE = 1, MOST_MODULES = 1 << 16, MOST_RECORDS = 1 << 20 };

static uint32_t read_u32(struct peek *memory, uint64_t addr)
{
    return peek_uint(memory, addr, sizeof(uint32_t));
}

static size_t text_size(struct peek *memory, uint64_t text)
{
    return peek_uint(memory, text - sizeof(uint16_t), sizeof(uint16_t));
}

static bool read_text(struct peek *memory, uint64_t addr, char text[LONGEST_BEAM_NAME])
{
    size_t size = text_size(memory, addr);
    bool is_cut = size > LONGEST_BEAM_NAME;
    size = is_cut ? LONGEST_BEAM_NAME : size;
    if (!size || !peek_bytes(memory, addr, text, size) || (text[size - 1] && !is_cut))
        return false;
    text[size - 1] = '\0';
    return strlen(text) == size - 1;
}

// Its size is 0 if the entry is no module's.
static struct beam_module read_entry(struct peek *memory, uint64_t entry)
{
    uint64_t record = peek_word(memory, entry + ENTRY_RECORD);
    struct beam_module module = {peek_word(memory, record + MODULE_BASE),
                                 read_u32(memory, record + MODULE_SIZE), entry, .record = record};
    if (read_u32(memory, record + MODULE_KIND) != KIND_MODULE || memory->failed ||
        module.start + module.size < module.start)
        module.size = 0;
    return module;
}

bool beam_is_descriptor(struct peek *memory, uint64_t addr)
{
    enum { VERSION = 1 };
    char name[LONGEST_BEAM_NAME];
    if (read_u32(memory, addr) != VERSION)
        return false;
    uint64_t entry = peek_word(memory, addr + DESCRIPTOR_FIRST);
    struct beam_module module = read_entry(memory, entry);
    bool is_sound =
        module.size && !peek_word(memory, entry + ENTRY_PREVIOUS) &&
        peek_word(memory, peek_word(memory, entry + ENTRY_NEXT) + ENTRY_PREVIOUS) == entry &&
        read_text(memory, module.record + MODULE_TEXT, name) &&
        peek_word(memory, entry + ENTRY_SIZE) >= MODULE_FIXED + strlen(name);
    return !peek_take_failure(memory) && is_sound;
}

void beam_modules_clear(struct beam_modules *list)
{
    vec_each(module, &list->modules)
        vec_deinit(&module->functions);
    vec_deinit(&list->modules);
    list->head_stamp = 0;
}

struct beam_module *beam_module_of(const struct beam_modules *list, uint64_t addr)
{
    size_t count = vec_count_up_to(&list->modules, start, addr);
    struct beam_module *module = count ? &list->modules.data[count - 1] : NULL;
    return module && addr - module->start < module->size ? module : NULL;
}

// Returns whether it has taken another's place.
static bool insert(struct beam_modules *list, struct beam_module module)
{
    size_t end = vec_count_up_to(&list->modules, start, module.start + module.size - 1),
           first = end;
    vec_reserve(&list->modules, list->modules.len + 1);
    struct beam_module *all = list->modules.data;
    for (; first && all[first - 1].start + all[first - 1].size > module.start; first--)
        vec_deinit(&all[first - 1].functions);
    memmove(all + first + 1, all + end, (list->modules.len - end) * sizeof(*all));
    list->modules.len += 1 - (end - first);
    all[first] = module;
    return first != end;
}

// New entries go first. Some versions keep those of modules that have gone, so the newest wins.
bool beam_modules_update(struct beam_modules *list, struct peek *memory)
{
    uint64_t entry = peek_word(memory, list->descriptor + DESCRIPTOR_FIRST);
    struct beam_module head = read_entry(memory, entry);
    uint64_t parts[] = {entry, head.record, head.start, head.size,
                        peek_word(memory, entry + ENTRY_NEXT)};
    uint64_t stamp = hash_bytes(parts, sizeof(parts));
    if (stamp == list->head_stamp)
        return false;
    CLEANUP(vec_deinit) VEC(struct beam_module) added = {0};
    for (size_t count = 0; entry && count < MOST_MODULES && !memory->failed; count++) {
        struct beam_module module = read_entry(memory, entry);
        const struct beam_module *known = beam_module_of(list, module.start);
        if (known && known->entry == entry && known->record == module.record &&
            known->start == module.start && known->size == module.size)
            break;
        if (module.size)
            vec_push(&added, module);
        entry = peek_word(memory, entry + ENTRY_NEXT);
    }
    if (peek_take_failure(memory))
        return false;
    list->head_stamp = stamp;
    if (list->modules.len + added.len > MOST_MODULES) {
        beam_modules_clear(list);
        return true;
    }
    bool has_replaced = false;
    while (added.len)
        has_replaced |= insert(list, added.data[--added.len]);
    return has_replaced;
}

static uint64_t first_line(struct peek *memory, uint64_t function)
{
    return function + FUNCTION_FIXED + text_size(memory, function + FUNCTION_TEXT);
}

static uint64_t next_line(struct peek *memory, uint64_t line)
{
    return line + LINE_FIXED + text_size(memory, line + LINE_TEXT);
}

static int compare_starts(const void *left, const void *right)
{
    const struct beam_function_place *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static void list_functions(struct beam_module *module, struct peek *memory)
{
    uint64_t record =
        module->record + MODULE_FIXED + text_size(memory, module->record + MODULE_TEXT);
    size_t budget = MOST_RECORDS;
    for (uint32_t left = read_u32(memory, module->record + MODULE_FUNCTIONS);
         left && budget && !memory->failed; left--, budget--) {
        uint32_t start = read_u32(memory, record + FUNCTION_START);
        if (start < read_u32(memory, record + FUNCTION_END))
            vec_push(&module->functions,
                     (struct beam_function_place){module->start + start, record});
        uint32_t lines = read_u32(memory, record + FUNCTION_LINES);
        for (record = first_line(memory, record); lines && budget > 1 && !memory->failed;
             lines--, budget--)
            record = next_line(memory, record);
    }
    vec_sort(&module->functions, compare_starts);
}

bool beam_place_find(struct beam_module *module, struct peek *memory, uint64_t addr,
                     struct beam_place *place)
{
    if (!module->functions.len)
        list_functions(module, memory);
    size_t count = vec_count_up_to(&module->functions, start, addr);
    if (!count)
        return false;
    *place = (struct beam_place){module->record, module->functions.data[count - 1].record, 0};
    uint32_t lines = read_u32(memory, place->function + FUNCTION_LINES);
    uint64_t line = first_line(memory, place->function);
    for (uint32_t i = 0; i < lines && i < MOST_RECORDS && !memory->failed &&
                         module->start + read_u32(memory, line + LINE_START) <= addr;
         i++, line = next_line(memory, line))
        place->line = line;
    return addr - module->start < read_u32(memory, place->function + FUNCTION_END) &&
           !memory->failed;
}

bool beam_place_read(struct beam_place place, struct peek *memory, uint64_t addr,
                     struct beam_function *function)
{
    static const char header[] = "-CodeInfoPrologue";
    uint64_t base = peek_word(memory, place.module + MODULE_BASE);
    function->start = base + read_u32(memory, place.function + FUNCTION_START);
    function->line = place.line ? read_u32(memory, place.line + LINE_NUMBER) : 0;
    *function->file = '\0';
    if (addr < function->start || addr - base >= read_u32(memory, place.function + FUNCTION_END) ||
        !read_text(memory, place.function + FUNCTION_TEXT, function->name) ||
        (place.line && !read_text(memory, place.line + LINE_TEXT, function->file)))
        return false;
    function->is_header = text_ends_with(function->name, header);
    if (function->is_header)
        function->name[strlen(function->name) - strlen(header)] = '\0';
    return *function->name && !memory->failed;
}
