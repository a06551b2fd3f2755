#include "pmp/symbol/dwarf_unit.h"

static bool is_ok(struct dwarf_unit *unit, int result)
{
    return dwarf_handle_ok(&unit->handle, result);
}

static bool open_root(struct dwarf_unit *unit)
{
    struct dwarf_handle *handle = &unit->handle;
    Dwarf_Unsigned length, type_offset, next;
    Dwarf_Half version, address_size, offset_size, extension_size, type;
    Dwarf_Off abbrev_offset;
    Dwarf_Sig8 signature;
    if (!dwarf_handle_init(handle) ||
        !is_ok(unit,
               dwarf_next_cu_header_d(handle->debug, true, &length, &version, &abbrev_offset,
                                      &address_size, &offset_size, &extension_size, &signature,
                                      &type_offset, &next, &type, &handle->error)) ||
        !is_ok(unit, dwarf_siblingof_b(handle->debug, NULL, true, &unit->root, &handle->error)))
        return false;
    unit->ranges = (struct range_context){.version = version, .offset_size = offset_size};
    return true;
}

struct dwarf_unit *dwarf_unit_create(const struct bytes sections[SECTION_COUNT], bool is_split)
{
    struct dwarf_unit *unit = mem_zeroed(1, sizeof(*unit));
    unit->handle.is_split = is_split;
    memcpy(unit->handle.sections, sections, sizeof(unit->handle.sections));
    if (open_root(unit))
        return unit;
    dwarf_unit_destroy(unit);
    return NULL;
}

static void free_values(struct int_map *map)
{
    for (size_t i = 0; i < map->capacity; i++)
        free((void *)map->entries[i].value);
    int_map_deinit(map);
}

void dwarf_unit_destroy(struct dwarf_unit *unit)
{
    if (!unit)
        return;
    release_die(&unit->root);
    dwarf_handle_deinit(&unit->handle);
    free_values(&unit->names);
    free_values(&unit->children);
    free(unit);
}

static uint64_t address_of(struct dwarf_unit *unit, struct attribute attribute)
{
    return form_is_address_index(attribute.form)
               ? range_context_address(&unit->ranges, attribute.value)
               : attribute.value;
}

static void find_range_bases(struct dwarf_unit *unit)
{
    struct dwarf_handle *handle = &unit->handle;
    struct range_context *ranges = &unit->ranges;
    uint64_t addr_base = die_attribute(handle, unit->root, DW_AT_addr_base).value
                             ?: die_attribute(handle, unit->root, DW_AT_GNU_addr_base).value;
    struct cursor addresses = cursor_at(handle->sections[SECTION_ADDR], addr_base);
    ranges->addresses = cursor_take(&addresses, cursor_remaining(&addresses));
    ranges->lists = dwarf_file_section(unit->set->file,
                                       ranges->version >= 5 ? SECTION_RNGLISTS : SECTION_RANGES);
    ranges->index_offset = die_attribute(handle, unit->root, DW_AT_rnglists_base).value;
    ranges->base_vaddr = address_of(unit, die_attribute(handle, unit->root, DW_AT_low_pc));
}

struct dwarf_unit *unit_set_get(struct unit_set *set, uint64_t offset)
{
    // The small sections first, while .debug_info may be inflating on another CPU.
    struct bytes sections[SECTION_COUNT] = {0};
    for (enum dwarf_section id = SECTION_ABBREV; id < SECTION_RNGLISTS; id++)
        sections[id] = id == SECTION_LINE ? dwarf_file_promise(set->file, id)
                                          : dwarf_file_section(set->file, id);
    uint64_t start;
    sections[SECTION_INFO] = dwarf_file_unit(set->file, offset, &start);
    if (!sections[SECTION_INFO].size)
        return NULL;
    struct dwarf_unit *unit = (struct dwarf_unit *)int_map_get(&set->by_start, start);
    if (unit)
        return unit;
    if (!(unit = dwarf_unit_create(sections, false)))
        return NULL;
    unit->set = set;
    int_map_set(&set->by_start, start, (uint64_t)unit);
    // Any unit of the shared file gives libdwarf that file's strings.
    struct dwarf_unit *shared = set->shared ? unit_set_get(set->shared, 0) : NULL;
    if (shared)
        is_ok(unit,
              dwarf_set_tied_dbg(unit->handle.debug, shared->handle.debug, &unit->handle.error));
    find_range_bases(unit);
    return unit;
}

bool unit_set_clear(struct unit_set *set)
{
    bool has_failed = false;
    for (size_t i = 0; i < set->by_start.capacity; i++) {
        struct dwarf_unit *unit = (struct dwarf_unit *)set->by_start.entries[i].value;
        has_failed |= unit && unit->handle.has_failed;
        dwarf_unit_destroy(unit);
    }
    int_map_deinit(&set->by_start);
    return has_failed;
}

Dwarf_Die die_open(struct die_ref ref)
{
    Dwarf_Die die = NULL;
    if (ref.unit)
        is_ok(ref.unit, dwarf_offdie_b(ref.unit->handle.debug, ref.offset, true, &die,
                                       &ref.unit->handle.error));
    return die;
}

Dwarf_Die die_first_child(struct dwarf_unit *unit, Dwarf_Die die)
{
    Dwarf_Die child;
    return is_ok(unit, dwarf_child(die, &child, &unit->handle.error)) ? child : NULL;
}

void die_advance(struct dwarf_unit *unit, Dwarf_Die *die)
{
    Dwarf_Die next;
    if (!is_ok(unit, dwarf_siblingof_b(unit->handle.debug, *die, true, &next, &unit->handle.error)))
        next = NULL;
    // A damaged DW_AT_sibling can point at its own DIE.
    if (next && die_ref_of(unit, next).offset <= die_ref_of(unit, *die).offset) {
        unit->handle.has_failed = true;
        release_die(&next);
    }
    release_die(die);
    *die = next;
}

struct die_ref die_ref_of(struct dwarf_unit *unit, Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    is_ok(unit, dwarf_dieoffset(die, &offset, &unit->handle.error));
    return (struct die_ref){unit, offset};
}

Dwarf_Half die_tag(struct dwarf_unit *unit, Dwarf_Die die)
{
    Dwarf_Half tag;
    return is_ok(unit, dwarf_tag(die, &tag, &unit->handle.error)) ? tag : 0;
}

struct die_ref die_origin(struct dwarf_unit *unit, Dwarf_Die die)
{
    struct attribute target = die_attribute(&unit->handle, die, DW_AT_abstract_origin);
    if (!target.form)
        target = die_attribute(&unit->handle, die, DW_AT_specification);
    if (target.form != DW_FORM_ref_addr && target.form != DW_FORM_GNU_ref_alt)
        return (struct die_ref){target.form ? unit : NULL, target.value};

    struct unit_set *set =
        unit->set && target.form == DW_FORM_GNU_ref_alt ? unit->set->shared : unit->set;
    uint64_t start;
    if (!set || !dwarf_file_unit(set->file, target.value, &start).size)
        return (struct die_ref){0};
    return (struct die_ref){unit_set_get(set, start), target.value - start};
}

void die_ranges(struct dwarf_unit *unit, Dwarf_Die die, range_list *ranges)
{
    ranges->len = 0;
    struct attribute high = die_attribute(&unit->handle, die, DW_AT_high_pc);
    if (high.form) {
        uint64_t low = address_of(unit, die_attribute(&unit->handle, die, DW_AT_low_pc));
        bool is_address = high.form == DW_FORM_addr || form_is_address_index(high.form);
        range_list_add(ranges, low, is_address ? address_of(unit, high) : low + high.value);
        return;
    }
    struct attribute list = die_attribute(&unit->handle, die, DW_AT_ranges);
    if (list.form &&
        !range_list_read(&unit->ranges, list.value, list.form == DW_FORM_rnglistx, ranges))
        unit->handle.has_failed = true;
}
