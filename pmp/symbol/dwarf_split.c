#include "pmp/symbol/dwarf_split.h"

#include "collapse/base/text.h"
#include "pmp/symbol/owned_elf.h"
#include "pmp/target/safe_open.h"

#include <fcntl.h>

// The columns of a package's index.
enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };

typedef VEC(char *) path_list;

static void split_file_close(struct split_file *file)
{
    dwarf_file_close(file->dwarf);
    owned_elf_close(file->elf);
    *file = (struct split_file){0};
}

const char *split_unit_name(struct dwarf_unit *skeleton)
{
    return die_string(&skeleton->handle, skeleton->root, DW_AT_dwo_name)
               ?: die_string(&skeleton->handle, skeleton->root, DW_AT_GNU_dwo_name);
}

// DWARF 5 moved the id from an attribute to the unit's header.
static uint64_t unit_id(struct dwarf_unit *unit)
{
    if (unit->ranges.version < 5)
        return die_attribute(&unit->handle, unit->root, DW_AT_GNU_dwo_id).value;
    struct cursor in = cursor_at(unit->handle.sections[SECTION_INFO], 0);
    size_t offset_size;
    struct cursor header = dwarf_take_table(&in, &offset_size);
    cursor_take(&header, 4 + offset_size);
    return cursor_uint(&header, 8);
}

static void narrow(struct bytes *sections, uint64_t column, uint64_t offset, uint64_t size)
{
    enum dwarf_section id = column == COLUMN_INFO          ? SECTION_INFO
                            : column == COLUMN_ABBREV      ? SECTION_ABBREV
                            : column == COLUMN_STR_OFFSETS ? SECTION_STR_OFFSETS
                            : column == COLUMN_RNGLISTS    ? SECTION_RNGLISTS
                                                           : SECTION_ARANGES; // unused here
    struct cursor in = cursor_at(sections[id], offset);
    sections[id] = cursor_take(&in, size);
}

// Narrows each section of a package to one unit's part of it.
static bool narrow_to_unit(struct bytes index, uint64_t id, struct bytes *sections)
{
    struct cursor in = cursor_at(index, 4);
    uint64_t column_count = cursor_uint(&in, 4), unit_count = cursor_uint(&in, 4);
    uint64_t slot_count = cursor_uint(&in, 4), row = 0;
    struct cursor ids = cursor_at(cursor_take(&in, 8 * slot_count), 0);
    struct cursor rows = cursor_at(cursor_take(&in, 4 * slot_count), 0);
    while (!row && cursor_remaining(&ids)) {
        uint64_t number = cursor_uint(&rows, 4);
        row = cursor_uint(&ids, 8) == id ? number : 0;
    }
    struct cursor columns = cursor_at(cursor_take(&in, 4 * column_count), 0);
    struct cursor offsets = cursor_at(index, in.offset + 4 * column_count * (row - 1));
    struct cursor sizes = cursor_at(index, offsets.offset + 4 * column_count * unit_count);
    while (row && cursor_remaining(&columns))
        narrow(sections, cursor_uint(&columns, 4), cursor_uint(&offsets, 4),
               cursor_uint(&sizes, 4));
    return row && !sizes.failed;
}

static void adopt_ranges(struct dwarf_unit *unit, struct dwarf_unit *skeleton)
{
    size_t offset_size = unit->ranges.offset_size;
    unit->ranges = skeleton->ranges;
    if (unit->ranges.version >= 5) {
        unit->ranges.lists = unit->handle.sections[SECTION_RNGLISTS];
        unit->ranges.index_offset = offset_size == 8 ? 20 : 12; // just after the header
        return;
    }
    struct attribute base = die_attribute(&skeleton->handle, skeleton->root, DW_AT_GNU_ranges_base);
    struct cursor in = cursor_at(skeleton->ranges.lists, base.value);
    unit->ranges.lists = cursor_take(&in, cursor_remaining(&in));
}

static struct dwarf_unit *find_unit(struct dwarf_file *file, struct dwarf_unit *skeleton)
{
    static const enum dwarf_section used[] = {SECTION_INFO, SECTION_ABBREV, SECTION_STR,
                                              SECTION_STR_OFFSETS, SECTION_RNGLISTS};
    struct bytes sections[SECTION_COUNT] = {0};
    for (size_t i = 0; i < ARRAY_LEN(used); i++)
        sections[used[i]] = dwarf_file_section(file, used[i]);
    struct bytes index = dwarf_file_section(file, SECTION_CU_INDEX);
    if (index.size && !narrow_to_unit(index, unit_id(skeleton), sections))
        return NULL;

    // Type units may come first.
    for (struct cursor in = cursor_at(sections[SECTION_INFO], 0); cursor_remaining(&in);) {
        size_t start = in.offset, offset_size;
        dwarf_take_table(&in, &offset_size);
        sections[SECTION_INFO] = (struct bytes){in.in.data + start, in.offset - start};
        struct dwarf_unit *unit = dwarf_unit_create(sections, true);
        if (!unit)
            break;
        if (unit_id(unit) == unit_id(skeleton)) {
            adopt_ranges(unit, skeleton);
            return unit;
        }
        dwarf_unit_destroy(unit);
    }
    return NULL;
}

// Tries each path in the target's root and on this machine. Leaves the right file open in `file`.
static struct dwarf_unit *try_paths(path_list *paths, int root_fd, struct split_file *file,
                                    struct dwarf_unit *skeleton)
{
    struct dwarf_unit *unit = NULL;
    vec_each(path, paths) {
        for (int on_host = root_fd < 0; on_host <= 1 && !unit; on_host++) {
            split_file_close(file);
            file->elf = owned_elf_open(on_host ? safe_open(AT_FDCWD, *path)
                                               : safe_open_in_root(root_fd, *path));
            file->dwarf = file->elf ? dwarf_file_open(file->elf, true) : NULL;
            unit = file->dwarf ? find_unit(file->dwarf, skeleton) : NULL;
        }
        free(*path);
    }
    paths->len = 0;
    return unit;
}

struct dwarf_unit *split_unit_open(struct split_files *files, struct dwarf_unit *skeleton)
{
    struct dwarf_unit *unit =
        files->package.dwarf ? find_unit(files->package.dwarf, skeleton) : NULL;
    if (unit)
        return unit;
    const char *module = files->module_path, *name = split_unit_name(skeleton);
    const char *directory = die_string(&skeleton->handle, skeleton->root, DW_AT_comp_dir);
    const char *const *dirs = files->search.debug_dirs;

    CLEANUP(vec_deinit) path_list paths = {0};
    vec_push(&paths, mem_printf("%s/%s", *name == '/' || !directory ? "" : directory, name));
    vec_push(&paths, mem_printf("%.*s%s", (int)(path_basename(module) - module), module,
                                path_basename(name)));
    for (size_t i = 0; i < files->search.debug_dir_count; i++) {
        vec_push(&paths, mem_printf("%s/%s", dirs[i], name));
        vec_push(&paths, mem_printf("%s/%s", dirs[i], path_basename(name)));
    }
    if ((unit = try_paths(&paths, files->search.root_fd, &files->single, skeleton)))
        return unit;

    vec_push(&paths, mem_printf("%s.dwp", module));
    for (size_t i = 0; i < files->search.debug_dir_count; i++)
        vec_push(&paths, mem_printf("%s/%s.dwp", dirs[i], path_basename(module)));
    return try_paths(&paths, files->search.root_fd, &files->package, skeleton);
}
