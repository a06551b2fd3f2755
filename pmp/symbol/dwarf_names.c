#include "pmp/symbol/dwarf_names.h"

#include "collapse/format/demangle.h"
#include "pmp/symbol/addresses.h"

// References in a damaged file can form a loop.
enum { MAX_STEPS = 64 };

struct offsets {
    size_t len;
    uint64_t data[];
};

static struct addresses children_of(struct die_ref parent)
{
    struct dwarf_unit *unit = parent.unit;
    struct offsets *known = (struct offsets *)int_map_get(&unit->children, parent.offset);
    if (!known) {
        VEC(uint64_t) words = {0};
        vec_push(&words, 0);
        CLEANUP(release_die) Dwarf_Die die = die_open(parent);
        for (Dwarf_Die child = die ? die_first_child(unit, die) : NULL; child;
             die_advance(unit, &child))
            vec_push(&words, die_ref_of(unit, child).offset);
        known = (struct offsets *)words.data;
        known->len = words.len - 1;
        int_map_set(&unit->children, parent.offset, (uint64_t)known);
    }
    return (struct addresses){known->data, known->len};
}

// A DIE does not point to its parent, but lies between that and the parent's next sibling.
static struct die_ref parent_of(struct die_ref ref)
{
    struct die_ref parent = die_ref_of(ref.unit, ref.unit->root);
    for (int step = 0; step < MAX_STEPS; step++) {
        struct addresses children = children_of(parent);
        size_t after = addresses_from(children, ref.offset + 1);
        if (!after)
            break;
        if (children.data[after - 1] == ref.offset)
            return parent;
        parent.offset = children.data[after - 1];
    }
    return (struct die_ref){0};
}

static bool has_scopes(struct dwarf_unit *unit)
{
    uint64_t language = die_attribute(&unit->handle, unit->root, DW_AT_language).value;
    return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
           language != DW_LANG_C11;
}

static const char *name_of(struct die_ref ref, int depth);

// The name of the namespace, class or function around a DIE, or NULL.
static const char *scope_of(struct die_ref ref, int depth)
{
    while (has_scopes(ref.unit) && (ref = parent_of(ref)).unit) {
        CLEANUP(release_die) Dwarf_Die die = die_open(ref);
        switch (die ? die_tag(ref.unit, die) : 0) {
        case DW_TAG_lexical_block:
            continue;
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
        case DW_TAG_subprogram:
            return name_of(ref, depth + 1);
        default:
            return NULL;
        }
    }
    return NULL;
}

static const char *name_for_anonymous(Dwarf_Half tag)
{
    return tag == DW_TAG_namespace                                    ? "(anonymous namespace)"
           : tag == DW_TAG_class_type || tag == DW_TAG_structure_type ? "{unnamed type}"
                                                                      : NULL;
}

static char *make_name(struct die_ref ref, int depth)
{
    CLEANUP(release_die) Dwarf_Die die = die_open(ref);
    if (!die)
        return NULL;
    struct dwarf_handle *handle = &ref.unit->handle;
    const char *linkage = die_string(handle, die, DW_AT_linkage_name)
                              ?: die_string(handle, die, DW_AT_MIPS_linkage_name);
    if (linkage && is_mangled(linkage))
        return demangle(linkage);
    const char *name = name_of(die_origin(ref.unit, die), depth + 1);
    if (name)
        return mem_strdup(name);
    // gcc gives no linkage name to what is private to one file.
    name = die_string(handle, die, DW_AT_name) ?: name_for_anonymous(die_tag(ref.unit, die));
    const char *scope = name && !linkage ? scope_of(ref, depth) : NULL;
    return scope ? mem_printf("%s::%s", scope, name) : name ? mem_strdup(name) : NULL;
}

static const char *name_of(struct die_ref ref, int depth)
{
    if (!ref.unit || depth > MAX_STEPS)
        return NULL;
    char *name = (char *)int_map_get(&ref.unit->names, ref.offset);
    if (!name) {
        // Until it has a name it has none, which also ends any loop.
        char *none = mem_strdup("");
        int_map_set(&ref.unit->names, ref.offset, (uint64_t)none);
        if (!(name = make_name(ref, depth)))
            return NULL;
        int_map_set(&ref.unit->names, ref.offset, (uint64_t)name);
        free(none);
    }
    return *name ? name : NULL;
}

const char *die_function_name(struct die_ref function)
{
    return name_of(function, 0);
}

static struct die_ref first_origin(struct die_ref ref)
{
    for (int step = 0; step < MAX_STEPS; step++) {
        CLEANUP(release_die) Dwarf_Die die = die_open(ref);
        struct die_ref origin = die ? die_origin(ref.unit, die) : (struct die_ref){0};
        if (!origin.unit)
            break;
        ref = origin;
    }
    return ref;
}

bool dies_share_origin(struct die_ref a, struct die_ref b)
{
    a = first_origin(a);
    b = first_origin(b);
    return a.unit == b.unit && a.offset == b.offset;
}

uint64_t die_declared_at(struct die_ref function, Dwarf_Half name)
{
    struct die_ref ref = function;
    for (int step = 0; step < MAX_STEPS; step++) {
        CLEANUP(release_die) Dwarf_Die die = die_open(ref);
        if (!die || (name == DW_AT_decl_file && ref.unit != function.unit))
            break;
        struct attribute found = die_attribute(&ref.unit->handle, die, name);
        if (found.form)
            return found.value;
        ref = die_origin(ref.unit, die);
    }
    return 0;
}
