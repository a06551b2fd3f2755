#include "pmp/runtime/sbcl/reader.h"

#include "pmp/arch/sbcl.h"
#include "pmp/runtime/sbcl/frames.h"

static void close_sbcl(void *state)
{
    struct sbcl *sbcl = state;
    lisp_codes_clear(&sbcl->codes);
    lisp_threads_deinit(&sbcl->threads);
    free(sbcl);
}

// 0 if there is no such variable.
static uint64_t variable(const struct runtime_module *module, struct peek *memory, const char *name)
{
    struct address_range found = runtime_module_symbol(module, name);
    return found.start && found.size <= sizeof(uint64_t)
               ? peek_uint(memory, found.start, found.size)
               : 0;
}

static void *open_module(const struct runtime_module *module, struct peek *memory,
                         struct text *trouble)
{
    uint64_t packages_addr = runtime_module_symbol(module, "lisp_package_vector").start;
    if (!packages_addr ||
        (sbcl_has_immobile_space && !runtime_module_symbol(module, "TEXT_SPACE_START").start)) {
        text_printf(trouble, "this SBCL is older than 2.2.9, or was built without immobile space");
        return NULL;
    }
    // The core has been loaded once there is a thread.
    if (!variable(module, memory, "all_threads") || !peek_word(memory, packages_addr))
        return NULL;
    struct address_range text = {variable(module, memory, "TEXT_SPACE_START"),
                                 variable(module, memory, "text_space_size")};
    uint64_t routines = variable(module, memory, "asm_routines_start");
    // Without that space, the routines are all the code that never moves.
    if (!address_range_has(text, routines))
        text = (struct address_range){routines,
                                      variable(module, memory, "asm_routines_end") - routines};
    struct address_range dynamic = {variable(module, memory, "DYNAMIC_SPACE_START"),
                                    variable(module, memory, "dynamic_space_size")};
    struct sbcl *sbcl = mem_zeroed(1, sizeof(*sbcl));
    *sbcl = (struct sbcl){
        .codes = {.heap.packages_addr = packages_addr, .spaces = {text, dynamic}},
        .entry = runtime_module_symbol(module, sbcl_entry_symbol),
        .exit = runtime_module_symbol(module, "call_into_c"),
        .threads.list_addr = runtime_module_symbol(module, "all_threads").start,
    };
    if (lisp_codes_check(&sbcl->codes, memory, routines))
        return sbcl;
    close_sbcl(sbcl);
    if (module->has_had_time)
        text_printf(trouble, "this SBCL describes its functions in a way that pmp does not know");
    return NULL;
}

static enum language_way at_frame(void *state, struct language_walk *walk,
                                  const struct runtime_frame *frame, struct registers *caller)
{
    return (SBCL_SHARES_STACK ? sbcl_step_on_shared_stack : sbcl_step_on_own_stack)(state, walk,
                                                                                    frame, caller);
}

const struct frame_reader sbcl_frame_reader = {
    .signature = "lisp_startup_options",
    .open = open_module,
    .close = close_sbcl,
    .needs_stillness = !SBCL_SHARES_STACK,
    .at_frame = at_frame,
};
