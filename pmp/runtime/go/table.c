#include "pmp/runtime/go/table.h"

#include "pmp/arch/go.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

// Words of the runtime's `moduledata`, which points to everything else.
enum {
    MODULE_HEADER = 0,
    MODULE_NAMES = 1, // five slices, of three words each
    MODULE_UNITS = 4,
    MODULE_FILES = 7,
    MODULE_VALUES = 10,
    MODULE_FUNCTIONS = 13,
    MODULE_TEXT = 22,
    MODULE_TYPES_1_20 = 37,
    MODULE_FUNCDATA_1_18 = 38,
    MODULE_FUNCDATA_1_20 = 40,
    MODULE_FUNCDATA_1_27 = 43,
    MODULE_WORDS = 44,
};

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3, FUNCDATA_WRAPPED = 7 };
enum { MAX_PART_SIZE = 1 << 28, MAX_INLINE_DEPTH = 128, MAX_VALUE_STEPS = 1 << 20 };

struct go_table {
    const struct elf_file *file;
    uint32_t magic;
    uint64_t function_count;
    uint64_t text_vaddr, funcdata_vaddr; // what offsets count from, since Go 1.18
    struct bytes names, units, files, values, functions;
    struct source_frame frames[MAX_INLINE_DEPTH];
};

// The runtime's `_func`. A "program" is an offset into `values`, or 0.
struct function {
    uint64_t entry;
    uint32_t name, unit;
    uint32_t sp_program, file_program, line_program, inline_program;
    uint8_t flags;
    uint64_t inline_tree_vaddr, wrapped_vaddr; // the second is of an offset into the text
};

static uint64_t uint_at(struct bytes bytes, uint64_t offset, size_t size)
{
    struct cursor in = cursor_at(bytes, offset);
    return cursor_uint(&in, size);
}

static const char *string_at(struct bytes bytes, uint64_t offset)
{
    struct cursor in = cursor_at(bytes, offset);
    return cursor_string(&in);
}

static struct bytes load(const struct elf_file *file, uint64_t elf_vaddr, uint64_t size)
{
    if (size > MAX_PART_SIZE || size > elf_file_loaded_size(file, elf_vaddr))
        return (struct bytes){0};
    uint8_t *data = mem_resize(NULL, size, 1);
    return (struct bytes){data, elf_file_read(file, elf_vaddr, data, size)};
}

// Some linkers leave a position-independent program's pointers empty, for the loader to fill.
static void relocate(const struct elf_file *file, uint64_t elf_vaddr, uint64_t *words, size_t count)
{
    struct cursor in = cursor_at(elf_file_section_bytes(file, ".rela.dyn"), 0);
    while (cursor_remaining(&in)) {
        uint64_t index = (cursor_uint(&in, 8) - elf_vaddr) / 8, info = cursor_uint(&in, 8);
        uint64_t addend = cursor_uint(&in, 8);
        if (index < count && !ELF64_R_SYM(info))
            words[index] = addend;
    }
}

static bool read_module(struct go_table *table, const uint64_t *module)
{
    // The names come straight after the header.
    uint8_t header[16];
    if (module[MODULE_NAMES] - module[MODULE_HEADER] - 64 > 64 ||
        elf_file_read(table->file, module[MODULE_HEADER], header, sizeof(header)) < sizeof(header))
        return false;
    uint32_t magic = uint_at((struct bytes){header, sizeof(header)}, 0, 4);
    if (magic != MAGIC_1_16 && magic != MAGIC_1_18 && magic != MAGIC_1_20)
        return false;

    table->magic = magic;
    table->function_count = uint_at((struct bytes){header, sizeof(header)}, 8, 8);
    table->names = load(table->file, module[MODULE_NAMES], module[MODULE_NAMES + 1]);
    table->units = load(table->file, module[MODULE_UNITS], 4 * module[MODULE_UNITS + 1]);
    table->files = load(table->file, module[MODULE_FILES], module[MODULE_FILES + 1]);
    table->values = load(table->file, module[MODULE_VALUES], module[MODULE_VALUES + 1]);
    table->functions = load(table->file, module[MODULE_FUNCTIONS], module[MODULE_FUNCTIONS + 1]);
    table->text_vaddr = magic == MAGIC_1_16 ? 0 : module[MODULE_TEXT];
    // Go 1.27 kept the magic number, and put a length where the end of the types had been.
    bool has_length = module[MODULE_TYPES_1_20 + 1] < module[MODULE_TYPES_1_20];
    table->funcdata_vaddr = module[magic == MAGIC_1_18 ? MODULE_FUNCDATA_1_18
                                   : has_length        ? MODULE_FUNCDATA_1_27
                                                       : MODULE_FUNCDATA_1_20];
    return true;
}

// The table has a section of its own only in some link modes, and no symbol after stripping.
static bool find_module(struct go_table *table)
{
    const struct elf_file *file = table->file;
    GElf_Shdr section;
    if (!elf_file_section(file, ".go.module", &section) &&
        !elf_file_section(file, ".noptrdata", &section))
        return false;
    struct bytes data = load(file, section.sh_addr, section.sh_size);
    CLEANUP(free_ptr) uint64_t *words = (uint64_t *)data.data;
    relocate(file, section.sh_addr, words, data.size / 8);
    for (size_t i = 0; i + MODULE_WORDS <= data.size / 8; i++)
        if (read_module(table, words + i))
            return table->names.size && table->function_count < table->functions.size / 8;
    return false;
}

struct go_table *go_table_create(const struct elf_file *file)
{
    struct go_table *table = mem_zeroed(1, sizeof(*table));
    table->file = file;
    if (find_module(table))
        return table;
    go_table_destroy(table);
    return NULL;
}

void go_table_destroy(struct go_table *table)
{
    if (!table)
        return;
    const struct bytes parts[] = {table->names, table->units, table->files, table->values,
                                  table->functions};
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        free((void *)parts[i].data);
    free(table);
}

static size_t address_size(const struct go_table *table)
{
    return table->magic == MAGIC_1_16 ? 8 : 4;
}

static bool read_function(const struct go_table *table, uint64_t offset, struct function *function)
{
    struct cursor in = cursor_at(table->functions, offset);
    *function =
        (struct function){.entry = table->text_vaddr + cursor_uint(&in, address_size(table))};
    function->name = cursor_uint(&in, 4);
    cursor_take(&in, 8); // the size of the arguments; where deferred calls run
    function->sp_program = cursor_uint(&in, 4);
    function->file_program = cursor_uint(&in, 4);
    function->line_program = cursor_uint(&in, 4);
    uint64_t program_count = cursor_uint(&in, 4);
    function->unit = cursor_uint(&in, 4);
    cursor_take(&in, table->magic == MAGIC_1_20 ? 5 : 1); // the first line; a runtime's id
    function->flags = cursor_uint(&in, 2);
    uint64_t data_count = cursor_uint(&in, 1);
    struct bytes programs = cursor_take(&in, 4 * program_count);
    cursor_take(&in, data_count ? -in.offset % address_size(table) : 0);
    struct bytes data = cursor_take(&in, address_size(table) * data_count);

    uint64_t tree = uint_at(data, FUNCDATA_INLINE_TREE * address_size(table), address_size(table));
    if (data_count > FUNCDATA_INLINE_TREE && tree != UINT32_MAX) {
        function->inline_program = uint_at(programs, 4 * PCDATA_INLINE_INDEX, 4);
        function->inline_tree_vaddr =
            tree + (table->magic == MAGIC_1_16 ? 0 : table->funcdata_vaddr);
    }
    uint64_t wrapped = uint_at(data, FUNCDATA_WRAPPED * sizeof(uint32_t), sizeof(uint32_t));
    if (table->magic != MAGIC_1_16 && data_count > FUNCDATA_WRAPPED && wrapped != UINT32_MAX)
        function->wrapped_vaddr = table->funcdata_vaddr + wrapped;
    return !in.failed;
}

// `functions` begins with sorted rows of (entry, offset), and one more row for the end of the code.
static uint64_t entry_of(const struct go_table *table, size_t index)
{
    size_t size = address_size(table);
    return table->text_vaddr + uint_at(table->functions, 2 * size * index, size);
}

static bool find_function(const struct go_table *table, uint64_t elf_vaddr,
                          struct function *function)
{
    size_t size = address_size(table), low = 0, high = table->function_count + 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (entry_of(table, middle) <= elf_vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    return low && low <= table->function_count &&
           read_function(table, uint_at(table->functions, 2 * size * low - size, size), function);
}

// Runs a program of (change of value, length of code) pairs. -1 if it does not cover the address.
static int32_t value_at(const struct go_table *table, const struct function *function,
                        uint32_t program, uint64_t elf_vaddr)
{
    struct cursor in = cursor_at(table->values, program);
    uint32_t value = UINT32_MAX;
    uint64_t end = function->entry;
    for (size_t step = 0; program && step < MAX_VALUE_STEPS; step++) {
        uint32_t zigzag = cursor_uleb(&in);
        end += cursor_uleb(&in) * go_instruction_unit;
        if (in.failed || (!zigzag && step))
            break;
        value += -(zigzag & 1) ^ (zigzag >> 1);
        if (elf_vaddr < end)
            return (int32_t)value;
    }
    return -1;
}

bool go_table_frame(const struct go_table *table, uint64_t elf_vaddr, struct go_frame *out)
{
    struct function function;
    if (!find_function(table, elf_vaddr, &function))
        return false;
    *out = (struct go_frame){
        .name = string_at(table->names, function.name),
        .entry = function.entry,
        .sp_delta = value_at(table, &function, function.sp_program, elf_vaddr),
        .is_top_frame = function.flags & FLAG_TOP_FRAME,
        .writes_sp = function.flags & FLAG_WRITES_SP,
    };
    return out->sp_delta >= 0;
}

struct go_extent go_table_text(const struct go_table *table)
{
    uint64_t start = entry_of(table, 0);
    return (struct go_extent){start, entry_of(table, table->function_count) - start};
}

// Go code calls one that is written in assembly through a wrapper, which comes later.
struct go_extent go_table_find(const struct go_table *table, const char *name)
{
    size_t size = address_size(table);
    for (size_t i = 0; i < table->function_count; i++) {
        struct function function;
        if (!read_function(table, uint_at(table->functions, 2 * size * i + size, size),
                           &function) ||
            strcmp(string_at(table->names, function.name), name) != 0)
            continue;
        return (struct go_extent){function.entry, entry_of(table, i + 1) - function.entry};
    }
    return (struct go_extent){0};
}

uint64_t go_table_unwrap(const struct go_table *table, uint64_t elf_vaddr)
{
    struct function function;
    uint32_t offset;
    bool is_wrapper = find_function(table, elf_vaddr, &function) && function.wrapped_vaddr &&
                      elf_file_read(table->file, function.wrapped_vaddr, &offset, sizeof(offset)) ==
                          sizeof(offset) &&
                      find_function(table, table->text_vaddr + offset, &function) &&
                      function.entry == table->text_vaddr + offset;
    return is_wrapper ? function.entry : elf_vaddr;
}

static struct source_frame source_at(const struct go_table *table, const struct function *function,
                                     uint32_t name, uint64_t elf_vaddr)
{
    struct source_frame frame = {.function = string_at(table->names, name)};
    int32_t file = value_at(table, function, function->file_program, elf_vaddr);
    int32_t line = value_at(table, function, function->line_program, elf_vaddr);
    if (file >= 0 && line > 0) {
        uint64_t offset = uint_at(table->units, 4 * ((uint64_t)function->unit + file), 4);
        frame.file = string_at(table->files, offset);
        frame.line = line;
    }
    return frame;
}

// Gives an inlined call's name, and an address in its caller that has the call's line.
static bool read_inlined_call(const struct go_table *table, const struct function *function,
                              uint32_t index, uint32_t *name, uint64_t *call_vaddr)
{
    uint32_t fields[5];
    size_t size = table->magic == MAGIC_1_20 ? 16 : 20, first = table->magic == MAGIC_1_20 ? 1 : 3;
    if (elf_file_read(table->file, function->inline_tree_vaddr + index * size, fields, size) < size)
        return false;
    *name = fields[first];
    *call_vaddr = function->entry + fields[first + 1];
    // A layout that is newer than this code must not produce names.
    return *string_at(table->names, *name) && (!*name || !table->names.data[*name - 1]) &&
           value_at(table, function, function->line_program, *call_vaddr) > 0 &&
           value_at(table, function, function->inline_program, *call_vaddr) < (int32_t)index;
}

struct resolution go_table_resolve(struct go_table *table, uint64_t elf_vaddr)
{
    struct function function;
    if (!find_function(table, elf_vaddr, &function) || !*string_at(table->names, function.name) ||
        value_at(table, &function, function.sp_program, elf_vaddr) < 0)
        return (struct resolution){0};

    struct source_frame *end = table->frames + MAX_INLINE_DEPTH, *frame = end;
    for (int32_t index;
         (index = value_at(table, &function, function.inline_program, elf_vaddr)) >= 0;) {
        uint32_t name;
        uint64_t call_vaddr;
        if (frame == table->frames + 1 ||
            !read_inlined_call(table, &function, index, &name, &call_vaddr)) {
            *table->frames = (struct source_frame){string_at(table->names, function.name), NULL, 0};
            return (struct resolution){.frames = table->frames, .count = 1};
        }
        *--frame = source_at(table, &function, name, elf_vaddr);
        elf_vaddr = call_vaddr;
    }
    *--frame = source_at(table, &function, function.name, elf_vaddr);
    return (struct resolution){.frames = frame, .count = end - frame};
}
