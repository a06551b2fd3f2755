#include "pmp/runtime/hotspot/reader.h"

#include "pmp/arch/hotspot.h"
#include "pmp/runtime/hotspot/methods.h"
#include "pmp/runtime/hotspot/monitors.h"
#include "pmp/runtime/hotspot/sites.h"
#include "pmp/runtime/hotspot/structs.h"

#include <stdio.h>

struct java {
    struct java_sites sites;
    uint64_t call_stub_return; // where each call from C++ into Java comes back to
    // Of the walk's newest frame in the code cache.
    size_t callee_depth;
    enum java_blob_kind callee_kind;
    struct java_monitors monitors;
};

static void *java_open(struct java_table fields, struct java_table types, struct peek *memory,
                       struct text *trouble)
{
    struct java_sites sites = {.structs.memory = memory};
    if (!java_structs_read(&sites.structs, fields, types, trouble))
        return NULL;
    if (!java_heaps_read(&sites.structs, &sites.heaps)) {
        text_printf(trouble, "its code cache makes no sense");
        return NULL;
    }
    struct java *java = mem_zeroed(1, sizeof(*java));
    *java = (struct java){sites,
                          .call_stub_return = java_get(&sites.structs, 0, JAVA_CALL_STUB_RETURN)};
    return java;
}

static uint64_t exported(const struct runtime_module *module, struct peek *memory,
                         const char *table, const char *part)
{
    char name[64];
    snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, part);
    uint64_t addr = runtime_module_symbol(module, name).start;
    return addr ? peek_word(memory, addr) : 0;
}

static struct java_table exported_table(const struct runtime_module *module, struct peek *memory,
                                        const char *table, const char *offset)
{
    return (struct java_table){exported(module, memory, table, "s"),
                               exported(module, memory, table, "EntryArrayStride"),
                               exported(module, memory, table, "EntryTypeNameOffset"),
                               exported(module, memory, table, "EntryFieldNameOffset"),
                               exported(module, memory, table, "EntryTypeStringOffset"),
                               exported(module, memory, table, offset),
                               exported(module, memory, table, "EntryAddressOffset")};
}

static void *open_module(const struct runtime_module *module, struct peek *memory,
                         struct text *trouble)
{
    void *java =
        java_open(exported_table(module, memory, "Struct", "EntryOffsetOffset"),
                  exported_table(module, memory, "Type", "EntrySizeOffset"), memory, trouble);
    if (!java && !trouble->len && module->has_had_time)
        text_printf(trouble, "its JVM has not been started, or does not describe itself");
    return java;
}

static void close_java(void *state)
{
    struct java *java = state;
    java_sites_clear(&java->sites);
    java_monitors_deinit(&java->monitors);
    free(java);
}

static bool may_return_to(struct java *java, enum java_blob_kind callee, uint64_t pc)
{
    if (pc == java->call_stub_return)
        return true;
    const struct java_site *site = java_sites_find(&java->sites, pc, true);
    if (!site)
        return false;
    // The interpreter finds its frame by the frame pointer, so only for it may an adapter have
    // moved the stack pointer.
    if (site->kind == BLOB_INTERPRETER || callee == BLOB_ADAPTER)
        return site->kind == BLOB_INTERPRETER;
    bool is_method = java_blob_is_method(site->kind);
    if (callee == BLOB_INTERPRETER || java_blob_is_method(callee))
        return is_method && (site->follows_call || site->is_deopt_handler);
    return site->follows_call || site->is_deopt_handler || (is_method && callee == BLOB_SAFEPOINT);
}

static bool add_interpreted(struct java *java, struct language_walk *walk,
                            const struct hotspot_frame *frame)
{
    const struct java_structs *structs = &java->sites.structs;
    struct java_method method = java_method_read(structs, frame->method);
    uint64_t at = address_range_has(method.bytecode, frame->live_bytecode) ? frame->live_bytecode
                                                                           : frame->saved_bytecode;
    bool is_native = !method.bytecode.size && (!at || at == method.bytecode.start);
    text_clear(&walk->name);
    if (!(is_native || address_range_has(method.bytecode, at)) ||
        !java_method_name(structs, method, &walk->name))
        return false;
    int64_t index = is_native ? JAVA_NO_INDEX : (int64_t)(at - method.bytecode.start);
    language_walk_add(walk,
                      (struct language_frame){.function = walk->name.data,
                                              .file = strchr(walk->name.data, '\0') + 1,
                                              .line = java_method_line(structs, method, index)});
    return true;
}

// While the interpreter enters or leaves a method, or an adapter leads into or out of it.
static bool guess_caller(struct java *java, const struct runtime_frame *frame, bool is_adapter,
                         struct registers *caller)
{
    struct registers guesses[HOTSPOT_MOST_GUESSES];
    struct peeked_code code = {java->sites.structs.memory, 0, UINT64_MAX};
    size_t count =
        hotspot_guess_callers(&frame->registers, peek_code(&code), frame->stack, guesses);
    // A guess from the link register is sure enough to lead to the interpreter as well.
    for (size_t i = 0; i < count; i++) {
        *caller = guesses[i];
        uint64_t pc = caller->value[REGISTER_PC];
        const struct java_site *site = java_sites_find(&java->sites, pc, true);
        if (pc == java->call_stub_return ||
            (site && (is_adapter || HAS_LINK_REGISTER) && site->kind == BLOB_INTERPRETER) ||
            (site && java_blob_is_method(site->kind) && site->follows_call))
            return true;
    }
    return false;
}

static enum language_way at_interpreted(struct java *java, struct language_walk *walk,
                                        const struct runtime_frame *frame, bool calls_java,
                                        struct registers *caller)
{
    if (!registers_has(&frame->registers, REGISTER_FP))
        return LANGUAGE_NEEDS_REGISTERS;
    struct hotspot_frame found;
    struct peeked_code code = {&walk->memory, 0, UINT64_MAX};
    enum frame_step step =
        hotspot_read_frame(&frame->registers, calls_java, peek_code(&code), frame->stack, &found);
    if (step == FRAME_STEPPED && (!found.method || add_interpreted(java, walk, &found))) {
        *caller = found.caller;
        return may_return_to(java, BLOB_INTERPRETER, caller->value[REGISTER_PC])
                   ? LANGUAGE_CALLED
                   : LANGUAGE_DEAD_END;
    }
    if (!calls_java && guess_caller(java, frame, false, caller))
        return LANGUAGE_CALLED;
    return step == FRAME_UNREADABLE ? LANGUAGE_UNREADABLE : LANGUAGE_DEAD_END;
}

static enum language_way step_by_layouts(struct java *java, const struct java_site *site,
                                         const struct runtime_frame *frame,
                                         struct registers *caller)
{
    enum language_way failure = LANGUAGE_DEAD_END;
    for (size_t i = 0; i < site->layout_count; i++) {
        const struct frame_layout *layout = &site->layouts[i];
        if (!registers_has(&frame->registers, frame_layout_base(layout))) {
            failure = LANGUAGE_NEEDS_REGISTERS;
            continue;
        }
        enum frame_step step = frame_step(layout, &frame->registers, false, frame->stack, caller);
        enum java_blob_kind kind = site->kind == BLOB_ADAPTER && i ? BLOB_DISPATCH : site->kind;
        if (step == FRAME_STEPPED && may_return_to(java, kind, caller->value[REGISTER_PC]))
            return LANGUAGE_CALLED;
        failure = step == FRAME_UNREADABLE ? LANGUAGE_UNREADABLE : failure;
    }
    if (site->kind == BLOB_ADAPTER && guess_caller(java, frame, true, caller))
        return LANGUAGE_CALLED;
    // Some stubs are called from C++, and some can be left only by the frame pointer. Those that
    // have a frame's size are neither.
    return site->kind == BLOB_OTHER && !site->has_frame_size ? LANGUAGE_NATIVE : failure;
}

static const struct java_site *site_of(struct java *java, const struct runtime_frame *frame)
{
    uint64_t pc = frame->registers.value[REGISTER_PC], sp = frame->registers.value[REGISTER_SP];
    const struct java_site *site = java_sites_find(&java->sites, pc, frame->is_return);
    if (!site || !site->is_deopt_handler)
        return site;
    uint64_t blob = site->blob;
    if (!frame->stack.read(frame->stack.context, sp + site->original_pc_offset, &pc))
        return NULL;
    site = java_sites_find(&java->sites, pc, true);
    return site && site->blob == blob ? site : NULL;
}

static enum language_way at_frame(void *state, struct language_walk *walk,
                                  const struct runtime_frame *frame, struct registers *caller)
{
    struct java *java = state;
    uint64_t pc = frame->registers.value[REGISTER_PC];
    size_t depth = walk->native.len;
    java->callee_depth *= depth > 1;
    if (!java_heap_of(&java->sites.heaps, pc))
        return LANGUAGE_NATIVE;
    java->sites.structs.memory = &walk->memory;
    const struct java_site *found = site_of(java, frame);
    if (!found)
        return LANGUAGE_DEAD_END;
    struct java_site site = *found;
    bool has_java_callee =
        java->callee_depth && java->callee_depth + 1 == depth &&
        (java->callee_kind == BLOB_INTERPRETER || java_blob_is_method(java->callee_kind));
    java->callee_depth = depth;
    java->callee_kind = site.kind;

    // A stub is worth seeing only where the time goes to it.
    vec_last(&walk->native)->is_dropped = true;
    if (java_blob_is_method(site.kind) || depth == 1)
        java_sites_add_frames(&java->sites, &site, walk);
    // The addresses to which Java methods return in the interpreter follow no call.
    if (site.kind == BLOB_INTERPRETER)
        return at_interpreted(java, walk, frame,
                              frame->is_return && (has_java_callee || !site.follows_call), caller);
    if (pc != java->call_stub_return)
        return step_by_layouts(java, &site, frame, caller);
    if (!registers_has(&frame->registers, REGISTER_FP))
        return LANGUAGE_NEEDS_REGISTERS;
    return language_way_of(
        frame_step(&frame_pointer_layout, &frame->registers, false, frame->stack, caller));
}

static struct language_lock explain_lock(void *state, struct peek *memory,
                                         struct lock_question question)
{
    struct java *java = state;
    java->sites.structs.memory = memory;
    return java_monitors_explain(&java->monitors, &java->sites.structs, question);
}

const struct frame_reader java_frame_reader = {
    .signature = "gHotSpotVMStructs",
    .open = open_module,
    .close = close_java,
    .at_frame = at_frame,
    .explain_lock = explain_lock,
    .locks = java_lock_words,
};
