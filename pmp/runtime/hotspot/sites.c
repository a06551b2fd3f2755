#include "pmp/runtime/hotspot/sites.h"

#include "pmp/arch/hotspot.h"
#include "pmp/runtime/hotspot/scopes.h"

enum { MOST_SITES = 1 << 14, MOST_NAME_BYTES = 4 << 20, BUDGET = 400 };

void java_sites_clear(struct java_sites *sites)
{
    int_map_deinit(&sites->index);
    vec_deinit(&sites->sites);
    vec_deinit(&sites->frames);
    text_deinit(&sites->names);
}

static bool add_frame(struct java_sites *sites, struct java_scope scope)
{
    struct java_method method = java_method_read(&sites->structs, scope.method);
    int64_t index = scope.index;
    vec_push(&sites->frames,
             (struct java_site_frame){sites->names.len,
                                      java_method_line(&sites->structs, method, index)});
    return java_method_name(&sites->structs, method, &sites->names) &&
           (index <= 0 || (uint64_t)index < method.bytecode.size);
}

static void add_layout(struct java_site *site, struct frame_layout layout)
{
    site->layouts[site->layout_count++] = layout;
}

static int32_t whole_size(const struct java_blob *blob)
{
    return blob->frame_size > 0 ? (int32_t)(blob->frame_size - CALL_PUSHES) : 0;
}

static void add_whole_frame(struct java_site *site, const struct java_blob *blob)
{
    add_layout(site, frame_layout_of_size(whole_size(blob)));
}

static struct peeked_code code_of(const struct java_structs *structs, const struct java_blob *blob)
{
    return (struct peeked_code){structs->memory, blob->code.start,
                                blob->code.start + blob->code.size};
}

static void add_body_layout(const struct java_structs *structs, struct java_site *site,
                            const struct java_blob *blob, uint64_t pc)
{
    struct peeked_code code = code_of(structs, blob);
    struct frame_layout layout;
    if (address_range_has(blob->code, pc) &&
        hotspot_body_layout(peek_code(&code), pc, whole_size(blob), java_blob_is_method(blob->kind),
                            &layout))
        add_layout(site, layout);
}

// Between calls the stack pointer may be anywhere: in the epilogue, or around a barrier of the
// collector's. So the code decides where it can. Returns whether `pc` is in the prologue.
static bool add_layouts_between_calls(const struct java_structs *structs, struct java_site *site,
                                      const struct java_blob *blob, uint64_t pc)
{
    struct peeked_code code = code_of(structs, blob);
    uint64_t entry = java_get_address(structs, blob->addr, JAVA_COMPILED_ENTRY, blob->code.start);
    struct frame_layout layout;
    // A method's stubs lead to its callees, and such a call has pushed nothing.
    if (HAS_LINK_REGISTER && pc >= blob->code.start + blob->code.size) {
        add_whole_frame(site, blob);
        return false;
    }
    if (pc < blob->frame_complete &&
        hotspot_prologue_layout(peek_code(&code), entry, pc, &layout)) {
        add_layout(site, layout);
        return true;
    }
    struct code_question question = {.pc = pc, .budget = BUDGET};
    enum code_way way = code_follow_to_return(peek_code(&code), question, &layout);
    if (code_way_has_layout(way))
        add_layout(site, layout);
    if (way != WAY_STRAIGHT && (pc >= blob->frame_complete || blob->frame_size <= 0))
        add_body_layout(structs, site, blob, pc);
    return false;
}

static bool describe_compiled(struct java_sites *sites, struct java_site *site,
                              const struct java_blob *blob, uint64_t pc, bool is_return)
{
    const struct java_structs *structs = &sites->structs;
    site->is_deopt_handler =
        is_return && blob->kind == BLOB_METHOD &&
        (pc == java_get_address(structs, blob->addr, JAVA_COMPILED_DEOPT_HANDLER, blob->addr) ||
         pc == java_get_address(structs, blob->addr, JAVA_COMPILED_DEOPT_MH_HANDLER, blob->addr));
    site->original_pc_offset = (int32_t)java_get(structs, blob->addr, JAVA_COMPILED_ORIGINAL_PC);
    struct java_scopes found = {0};
    if (blob->kind == BLOB_METHOD && !java_scopes_find(structs, blob, pc, is_return, &found))
        return false;
    if (is_return && site->follows_call && blob->kind == BLOB_NATIVE_METHOD) {
        add_layout(site, frame_pointer_layout);
        add_whole_frame(site, blob);
    } else if (found.is_exact) {
        add_whole_frame(site, blob);
    } else if (add_layouts_between_calls(structs, site, blob, pc)) {
        found.count = 0;
    }
    for (size_t i = 0; i < found.count; i++)
        if (!add_frame(sites, found.scopes[i]))
            return false;
    if (found.count)
        return true;
    struct java_scope own = {java_get(structs, blob->addr, JAVA_COMPILED_METHOD),
                             pc < blob->frame_complete ? 0 : JAVA_NO_INDEX};
    return add_frame(sites, own);
}

static void describe_stub(struct java_sites *sites, struct java_site *site,
                          const struct java_blob *blob, uint64_t pc, bool is_return)
{
    vec_push(&sites->frames, (struct java_site_frame){sites->names.len, 0});
    text_append(&sites->names, blob->name, strlen(blob->name) + 1);
    text_append(&sites->names, "", 1);

    site->has_frame_size = blob->frame_size > 0;
    if (is_return && blob->frame_size > 0)
        add_whole_frame(site, blob);
    struct peeked_code code = {sites->structs.memory, 0, UINT64_MAX};
    struct code_question question = {.pc = pc, .budget = BUDGET};
    struct frame_layout layout;
    if (blob->kind == BLOB_DISPATCH)
        add_layout(site, frame_layout_of_size(0));
    else if (blob->kind == BLOB_ADAPTER)
        site->layout_count = hotspot_adapter_layouts(peek_code(&code), pc, site->layouts) ? 2 : 0;
    else if (code_way_has_layout(code_follow_to_return(peek_code(&code), question, &layout)))
        add_layout(site, layout);
    else if (!is_return && blob->frame_size > 0 && pc >= blob->frame_complete)
        add_body_layout(&sites->structs, site, blob, pc);
}

static bool describe(struct java_sites *sites, uint64_t pc, bool is_return, struct java_site *site)
{
    const struct java_heap *heap = java_heap_of(&sites->heaps, pc);
    struct java_blob blob;
    if (!heap || !java_blob_find(&sites->structs, heap, pc, &blob))
        return false;
    struct peeked_code code = {sites->structs.memory, blob.code.start, pc};
    *site = (struct java_site){blob.addr, java_blob_stamp(&sites->structs, blob.addr, blob.kind),
                               blob.kind, code_follows_call(peek_code(&code), pc),
                               .first_frame = sites->frames.len};
    if (java_blob_is_method(blob.kind) && !describe_compiled(sites, site, &blob, pc, is_return))
        return false;
    if (!java_blob_is_method(blob.kind) && blob.kind != BLOB_INTERPRETER)
        describe_stub(sites, site, &blob, pc, is_return);
    site->frame_count = sites->frames.len - site->first_frame;
    return true;
}

const struct java_site *java_sites_find(struct java_sites *sites, uint64_t pc, bool is_return)
{
    uint64_t key = pc * 2 + is_return, place = int_map_get(&sites->index, key);
    const struct java_site *known = place ? &sites->sites.data[place - 1] : NULL;
    if (known && known->stamp == java_blob_stamp(&sites->structs, known->blob, known->kind))
        return known;
    if (sites->sites.len == MOST_SITES || sites->names.len > MOST_NAME_BYTES ||
        sites->frames.len > MOST_NAME_BYTES)
        java_sites_clear(sites);
    struct java_site site;
    peek_take_failure(sites->structs.memory);
    if (!describe(sites, pc, is_return, &site) || peek_take_failure(sites->structs.memory))
        return NULL;
    vec_push(&sites->sites, site);
    int_map_set(&sites->index, key, sites->sites.len);
    return vec_last(&sites->sites);
}

void java_sites_add_frames(const struct java_sites *sites, const struct java_site *site,
                           struct language_walk *walk)
{
    for (uint32_t i = 0; i < site->frame_count; i++) {
        struct java_site_frame frame = sites->frames.data[site->first_frame + i];
        const char *function = sites->names.data + frame.names_offset;
        language_walk_add(walk, (struct language_frame){.function = function,
                                                        .file = strchr(function, '\0') + 1,
                                                        .line = frame.line,
                                                        .inline_depth = site->frame_count - 1 - i});
    }
}
