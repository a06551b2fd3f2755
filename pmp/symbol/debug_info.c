#include "pmp/symbol/debug_info.h"

#include "collapse/base/text.h"
#include "pmp/symbol/dwarf_lines.h"
#include "pmp/symbol/dwarf_names.h"
#include "pmp/symbol/dwarf_scopes.h"
#include "pmp/symbol/dwarf_split.h"

// Units that others refer to stay open, up to this many.
enum { MAX_OPEN_UNITS = 64, MAX_OPEN_SHARED_UNITS = 4096 };

struct unit_range {
    struct range range;
    uint64_t unit; // an offset into .debug_info
};

struct debug_info {
    struct unit_set units, shared;
    struct split_files split;
    VEC(struct unit_range) index;
    struct int_map indexed_units;
    bool is_index_whole;
    bool is_damaged;
};

// An address, by its place in the request, and its unit.
struct placed {
    uint64_t unit;
    size_t index;
};

struct request {
    struct addresses wanted;
    char *const *functions;
    debug_info_found *found;
    void *context;
};

typedef VEC(struct placed) placed_list;
typedef VEC(struct source_frame) source_frames;

static void add_to_index(struct debug_info *info, uint64_t unit, const range_list *ranges)
{
    int_map_set(&info->indexed_units, unit, true);
    vec_each(range, ranges)
        vec_push(&info->index, (struct unit_range){*range, unit});
}

static void index_from_aranges(struct debug_info *info)
{
    CLEANUP(vec_deinit) range_list ranges = {0};
    struct cursor in = cursor_at(dwarf_file_section(info->units.file, SECTION_ARANGES), 0);
    while (cursor_remaining(&in)) {
        size_t offset_size;
        struct cursor table = dwarf_take_table(&in, &offset_size);
        uint64_t version = cursor_uint(&table, 2), unit = cursor_uint(&table, offset_size);
        if (version != 2 || cursor_uint(&table, 2) != sizeof(uint64_t))
            return;
        cursor_take(&table, offset_size); // padding, to a multiple of 16 bytes
        for (ranges.len = 0; cursor_remaining(&table);) {
            uint64_t low = cursor_uint(&table, 8);
            range_list_add(&ranges, low, low + cursor_uint(&table, 8));
        }
        add_to_index(info, unit, &ranges);
    }
}

static void close_units(struct debug_info *info, bool all)
{
    all |= info->shared.by_start.count > MAX_OPEN_SHARED_UNITS;
    if (all || info->units.by_start.count > MAX_OPEN_UNITS)
        info->is_damaged |= unit_set_clear(&info->units);
    if (all)
        info->is_damaged |= unit_set_clear(&info->shared);
}

// clang writes no .debug_aranges, so a program may have none, or some of its units only.
static void index_other_units(struct debug_info *info)
{
    CLEANUP(vec_deinit) range_list ranges = {0};
    size_t size;
    for (uint64_t at = 0; (size = dwarf_file_unit(info->units.file, at, &at).size); at += size) {
        if (int_map_get(&info->indexed_units, at))
            continue;
        struct dwarf_unit *unit = unit_set_get(&info->units, at);
        info->is_damaged |= !unit;
        if (!unit)
            continue;
        die_ranges(unit, unit->root, &ranges);
        add_to_index(info, at, &ranges);
        close_units(info, false);
    }
    info->is_index_whole = true;
}

struct debug_info *debug_info_create(const struct elf_file *file, const struct elf_file *shared,
                                     const char *module_path, struct debug_search search)
{
    struct dwarf_file *dwarf = dwarf_file_open(file, false);
    if (!dwarf)
        return NULL;
    struct debug_info *info = mem_zeroed(1, sizeof(*info));
    info->shared.file = shared ? dwarf_file_open(shared, false) : NULL;
    info->units = (struct unit_set){dwarf, .shared = info->shared.file ? &info->shared : NULL};
    info->split = (struct split_files){module_path, .search = search};
    index_from_aranges(info);
    return info;
}

// gcc splits a function in two and may inline one half into the other, as if its first line called
// it. The source has no such call.
static bool is_half_of_caller(const struct scopes *scopes, const struct scope *scope)
{
    if (!scope->caller)
        return false;
    struct die_ref caller = scopes->rows.data[scope->caller].die;
    // The names are at hand, and rule out nearly every call.
    const char *name = die_function_name(scope->die);
    return name && strcmp(name, die_function_name(caller) ?: "") == 0 &&
           dies_share_origin(scope->die, caller) &&
           scope->call_line == die_declared_at(scope->die, DW_AT_decl_line);
}

// Each frame's line is that of the call which the next frame is inlined at.
static struct resolution make_frames(const struct scopes *scopes, const struct lines *lines,
                                     size_t index, const char *function, source_frames *frames)
{
    const struct scope *scope = &scopes->rows.data[scopes->innermost[index]];
    struct line line = lines->found[index];
    if (line.may_be_file_one && die_declared_at(scope->die, DW_AT_decl_file) == 1)
        line.file = 1;
    for (frames->len = 0;; scope = &scopes->rows.data[scope->caller]) {
        if (is_half_of_caller(scopes, scope))
            continue;
        const char *name = !scope->caller && function ? function : die_function_name(scope->die);
        const char *path = line.number ? lines_path(lines, line.file) : NULL;
        // What lies inside a call without a name must not seem to be called by its caller.
        if (name)
            vec_push(frames, (struct source_frame){name, path, path ? line.number : 0});
        else
            frames->len = 0;
        if (!scope->caller)
            break;
        line = (struct line){.file = scope->call_file, .number = scope->call_line};
    }
    for (size_t i = 0; i < frames->len / 2; i++) {
        struct source_frame inner = frames->data[i];
        frames->data[i] = frames->data[frames->len - 1 - i];
        frames->data[frames->len - 1 - i] = inner;
    }
    return (struct resolution){.frames = frames->data, .count = frames->len};
}

static void resolve_in_unit(struct debug_info *info, struct dwarf_unit *unit,
                            const struct request *request, const struct placed *placed,
                            size_t count)
{
    const char *split_name = split_unit_name(unit);
    CLEANUP(dwarf_unit_destroy_at_exit)
    struct dwarf_unit *split = split_name ? split_unit_open(&info->split, unit) : NULL;
    if (split_name && !split) {
        // The lines alone would be wrong wherever a call was inlined.
        notes_add(info->split.search.notes,
                  "its split debug information (%s) is missing or of another build, so inlined "
                  "calls and lines are not shown; --debug-dir says where else to look",
                  path_basename(split_name));
        return;
    }
    CLEANUP(free_ptr) uint64_t *elf_vaddrs = mem_zeroed(count, sizeof(*elf_vaddrs));
    for (size_t i = 0; i < count; i++)
        elf_vaddrs[i] = request->wanted.data[placed[i].index];
    struct dwarf_unit *body = split ?: unit;
    CLEANUP(scopes_deinit) struct scopes scopes;
    scopes_init(&scopes, body, (struct addresses){elf_vaddrs, count});
    CLEANUP(lines_deinit) struct lines lines;
    lines_init(&lines, unit, die_string(&body->handle, body->root, DW_AT_producer),
               (struct addresses){elf_vaddrs, count});

    CLEANUP(vec_deinit) source_frames frames = {0};
    for (size_t i = 0; i < count; i++) {
        size_t index = placed[i].index;
        struct resolution found =
            make_frames(&scopes, &lines, i, request->functions[index], &frames);
        if (unit->handle.has_failed || body->handle.has_failed) {
            info->is_damaged = true;
            return;
        }
        if (found.count)
            request->found(request->context, index, found);
    }
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    return COMPARE(a->unit, b->unit) ?: COMPARE(a->index, b->index);
}

// Lists by unit the addresses that the index covers and `is_placed` lacks, and marks them there.
static void place(const struct debug_info *info, struct addresses wanted, bool *is_placed,
                  placed_list *placed)
{
    placed->len = 0;
    vec_each(entry, &info->index)
        for (size_t i = addresses_from(wanted, entry->range.low);
             i < wanted.len && wanted.data[i] < entry->range.high; i++)
            if (!is_placed[i]) {
                is_placed[i] = true;
                vec_push(placed, (struct placed){entry->unit, i});
            }
    vec_sort(placed, compare_placed);
}

static void resolve_placed(struct debug_info *info, const struct request *request,
                           const placed_list *placed)
{
    for (size_t first = 0, end; first < placed->len; first = end) {
        uint64_t offset = placed->data[first].unit;
        for (end = first; end < placed->len && placed->data[end].unit == offset;)
            end++;
        struct dwarf_unit *unit = unit_set_get(&info->units, offset);
        info->is_damaged |= !unit;
        if (unit)
            resolve_in_unit(info, unit, request, placed->data + first, end - first);
        close_units(info, false);
    }
}

void debug_info_resolve(struct debug_info *info, struct addresses elf_vaddrs,
                        char *const *functions, debug_info_found *found, void *context)
{
    struct request request = {elf_vaddrs, functions, found, context};
    CLEANUP(free_ptr) bool *is_placed = mem_zeroed(elf_vaddrs.len, sizeof(*is_placed));
    CLEANUP(vec_deinit) placed_list placed = {0};
    place(info, elf_vaddrs, is_placed, &placed);
    bool needs_other_units = placed.len < elf_vaddrs.len && !info->is_index_whole;
    if (placed.len)
        dwarf_file_read_ahead(info->units.file,
                              needs_other_units ? UINT64_MAX : vec_last(&placed)->unit);
    resolve_placed(info, &request, &placed);
    if (needs_other_units) {
        index_other_units(info);
        place(info, elf_vaddrs, is_placed, &placed);
        resolve_placed(info, &request, &placed);
    }

    close_units(info, true);
    const char *trouble = dwarf_file_trouble(info->units.file);
    if (trouble || info->is_damaged)
        notes_add(info->split.search.notes,
                  "cannot read its debug information (%s), so inlined calls and lines are missing",
                  trouble ?: "it is damaged");
}
