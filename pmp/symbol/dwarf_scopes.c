#include "pmp/symbol/dwarf_scopes.h"

enum { MAX_DEPTH = 512 };

struct walk {
    struct dwarf_unit *unit;
    struct addresses wanted;
    struct scopes *scopes;
    size_t homeless; // addresses in no function so far
    bool is_thorough;
    range_list ranges;
};

// Moves the addresses that the DIE covers from scope `caller` to a new one, and returns it or 0.
static size_t enter(struct walk *walk, Dwarf_Die die, size_t caller)
{
    struct scopes *scopes = walk->scopes;
    size_t row = scopes->rows.len, moved = 0;
    die_ranges(walk->unit, die, &walk->ranges);
    vec_each(range, &walk->ranges)
        for (size_t i = addresses_from(walk->wanted, range->low);
             i < walk->wanted.len && walk->wanted.data[i] < range->high; i++)
            if (scopes->innermost[i] == caller) {
                scopes->innermost[i] = row;
                moved++;
            }
    if (!moved)
        return 0;
    walk->homeless -= caller ? 0 : moved;
    struct dwarf_handle *handle = &walk->unit->handle;
    vec_push(&scopes->rows, (struct scope){die_ref_of(walk->unit, die), caller,
                                           die_attribute(handle, die, DW_AT_call_file).value,
                                           die_attribute(handle, die, DW_AT_call_line).value});
    return row;
}

static void find_inlined_calls(struct walk *walk, Dwarf_Die parent, size_t scope, int depth)
{
    CLEANUP(release_die) Dwarf_Die die = die_first_child(walk->unit, parent);
    for (; die && depth < MAX_DEPTH; die_advance(walk->unit, &die)) {
        Dwarf_Half tag = die_tag(walk->unit, die);
        bool is_block =
            tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        size_t inner = tag == DW_TAG_inlined_subroutine ? enter(walk, die, scope)
                       : is_block                       ? scope
                                                        : 0;
        if (inner)
            find_inlined_calls(walk, die, inner, depth + 1);
    }
}

static void find_functions(struct walk *walk, Dwarf_Die parent, int depth)
{
    CLEANUP(release_die) Dwarf_Die die = die_first_child(walk->unit, parent);
    for (; die && depth < MAX_DEPTH; die_advance(walk->unit, &die)) {
        Dwarf_Half tag = die_tag(walk->unit, die);
        size_t function = tag == DW_TAG_subprogram ? enter(walk, die, 0) : 0;
        if (function)
            find_inlined_calls(walk, die, function, depth + 1);
        if (walk->is_thorough || tag == DW_TAG_namespace || tag == DW_TAG_module)
            find_functions(walk, die, depth + 1);
        if (!walk->homeless)
            return;
    }
}

void scopes_init(struct scopes *scopes, struct dwarf_unit *unit, struct addresses elf_vaddrs)
{
    *scopes = (struct scopes){.innermost = mem_zeroed(elf_vaddrs.len, sizeof(size_t))};
    vec_push(&scopes->rows, (struct scope){0});
    struct walk walk = {unit, elf_vaddrs, scopes, .homeless = elf_vaddrs.len};
    find_functions(&walk, unit->root, 0);
    // Few functions lie inside a type or another function, and those DIEs are most of a unit.
    walk.is_thorough = true;
    if (walk.homeless)
        find_functions(&walk, unit->root, 0);
    vec_deinit(&walk.ranges);
}

void scopes_deinit(struct scopes *scopes)
{
    vec_deinit(&scopes->rows);
    free(scopes->innermost);
}
