#include "pmp/runtime/beam/reader.h"

#include "pmp/runtime/beam/sites.h"

#define SCHEDULER_LOOP "global::process_main"

struct erlang {
    struct beam_sites sites; // first, for the reader of tasks
    bool is_on_own_stack;    // the walk has come to the process's
    bool may_be_moving;      // that: the thread is in a call that may collect
};

// gdb's list starts somewhere in `data`.
static void *erlang_open(struct address_range data, struct peek *memory)
{
    enum { LARGEST_DATA = 8 << 20 };
    uint64_t addr = (data.start + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
    for (; address_range_has(data, addr) && addr - data.start < LARGEST_DATA;
         addr += sizeof(uint64_t)) {
        if (beam_is_descriptor(memory, addr)) {
            struct erlang *erlang = mem_zeroed(1, sizeof(*erlang));
            erlang->sites.list.descriptor = addr;
            return erlang;
        }
    }
    return NULL;
}

static void *open_module(const struct runtime_module *module, struct peek *memory,
                         struct text *trouble)
{
    uint64_t descriptor = runtime_module_symbol(module, "__jit_debug_descriptor").start;
    uint64_t release_addr = runtime_module_symbol(module, "etp_otp_release").start;
    char release[8] = "";
    if (release_addr)
        peek_string(memory, release_addr, release, sizeof(release));
    if (*release && strtol(release, NULL, 10) < 25)
        text_printf(trouble, "pmp knows OTP from 25, and this is %ld", strtol(release, NULL, 10));
    else if (*release && !descriptor)
        text_printf(trouble, "this emulator has no JIT");
    // From 29, a stripped emulator has neither symbol.
    struct address_range data =
        descriptor ? (struct address_range){descriptor, 1} : runtime_module_data(module);
    void *erlang = trouble->len ? NULL : erlang_open(data, memory);
    if (!erlang && !trouble->len && module->has_had_time)
        text_printf(trouble, "its list of compiled code was not found; it may have no JIT");
    return erlang;
}

static void close_erlang(void *state)
{
    struct erlang *erlang = state;
    beam_sites_clear(&erlang->sites);
    free(erlang);
}

// With +JPperf, each frame has its caller's frame pointer just before its return address.
static bool is_frame_pointer(struct erlang *erlang, struct peek *memory, struct word_reader stack,
                             uint64_t addr, uint64_t word)
{
    uint64_t next;
    return (!word || word > addr) && stack.read(stack.context, addr + sizeof(word), &next) &&
           beam_sites_find(&erlang->sites, memory, next, true);
}

// A return address is aligned, so that it cannot be taken for a term; but not one from a shared
// stub, in which no collection can happen.
static enum language_way find_caller(struct erlang *erlang, struct peek *memory,
                                     struct word_reader stack, uint64_t sp, bool is_in_stub,
                                     struct registers *caller)
{
    enum { LARGEST_FRAME = 16 << 10, TAG_MASK = 3 };
    for (uint64_t addr = sp, word; addr - sp < LARGEST_FRAME; addr += sizeof(word)) {
        if (!stack.read(stack.context, addr, &word))
            return LANGUAGE_UNREADABLE;
        const struct beam_site *site = is_in_stub || !(word & TAG_MASK)
                                           ? beam_sites_find(&erlang->sites, memory, word, true)
                                           : NULL;
        if (site && (site->follows_call || site->is_root)) {
            registers_set(caller, REGISTER_PC, word);
            registers_set(caller, REGISTER_SP, addr + sizeof(word));
            return LANGUAGE_CALLED;
        }
        // A collection frees the stack's old place before it tells the process of the new one. The
        // allocator then writes sizes and pointers over it, and beyond may lie an older copy.
        if (erlang->may_be_moving && !site && !(word & TAG_MASK) &&
            !is_frame_pointer(erlang, memory, stack, addr, word))
            break;
    }
    return LANGUAGE_DEAD_END;
}

// Sets `sp`, and returns LANGUAGE_CALLED, if the process's stack can be found.
static enum language_way find_own_stack(struct language_walk *walk, const struct beam_site *site,
                                        const struct registers *registers, uint64_t *sp)
{
    if (!registers_has(registers, beam_marker_register))
        return LANGUAGE_NEEDS_REGISTERS;
    if (!beam_is_on_threads_stack(registers))
        return LANGUAGE_CALLED;
    struct beam_saved_sp saved = site->saved_sp;
    if (!saved.is_known)
        return LANGUAGE_DEAD_END;
    if (!walk->is_still) {
        walk->gap = GAP_NEEDS_STILLNESS;
        return LANGUAGE_DEAD_END;
    }
    if (!registers_has(registers, saved.base))
        return LANGUAGE_NEEDS_REGISTERS;
    walk->relies_on_stillness = true;
    walk->marks[0] = (struct stack_mark){{registers->value[REGISTER_PC], 1}, *sp};
    walk->marks[1] = (struct stack_mark){{registers->value[saved.base], 1}, *sp};
    *sp = registers->value[saved.base] + saved.offset;
    *sp = saved.is_in_memory ? peek_word(&walk->memory, *sp) : *sp;
    return LANGUAGE_CALLED;
}

// Some are called once their caller has left the process's stack, and it has the way back.
static enum language_way leave_inner_stub(struct peek *memory, const struct runtime_frame *frame,
                                          struct registers *caller)
{
    struct peeked_code code = {memory, 0, UINT64_MAX};
    struct code_question question = {frame->registers.value[REGISTER_PC], frame->is_return,
                                     .budget = 1000};
    struct frame_layout layout;
    if (!code_way_has_layout(code_follow_to_return(peek_code(&code), question, &layout)))
        return LANGUAGE_DEAD_END;
    return language_way_of(frame_step(&layout, &frame->registers, true, frame->stack, caller));
}

// A veneer can be jumped to as well, and the link register then says nothing.
static enum language_way leave_veneer(struct peek *memory, const struct runtime_frame *frame,
                                      struct registers *caller)
{
    struct peeked_code code = {memory, 0, UINT64_MAX};
    *caller = frame->registers;
    uint64_t *pc = &caller->value[REGISTER_PC], veneer_pc = *pc;
    return registers_link(&frame->registers, pc) &&
                   code_call_reach(peek_code(&code), *pc, veneer_pc) == REACH_SURELY
               ? LANGUAGE_CALLED
               : LANGUAGE_DEAD_END;
}

// For the first Erlang frame of a walk, if its return address is not on the process's stack, which
// is at `sp`.
static enum language_way leave_by_register(struct erlang *erlang, struct peek *memory,
                                           const struct beam_site *site,
                                           const struct runtime_frame *frame, uint64_t sp,
                                           struct registers *caller)
{
    if (site->exit == EXIT_BY_CODE) {
        enum language_way way = leave_inner_stub(memory, frame, caller);
        registers_set(caller, beam_stack_register, sp);
        return way;
    }
    uint64_t link;
    if (site->link_copy >= 0 && registers_has(&frame->registers, site->link_copy))
        link = frame->registers.value[site->link_copy];
    else if (site->link_copy >= 0 || !registers_link(&frame->registers, &link))
        return LANGUAGE_NEEDS_REGISTERS;
    erlang->is_on_own_stack = true;
    registers_set(caller, REGISTER_PC, link);
    registers_set(caller, REGISTER_SP, sp);
    return beam_sites_find(&erlang->sites, memory, link, true) ? LANGUAGE_CALLED
                                                               : LANGUAGE_DEAD_END;
}

static enum language_way at_frame(void *state, struct language_walk *walk,
                                  const struct runtime_frame *frame, struct registers *caller)
{
    struct erlang *erlang = state;
    struct peek *memory = &walk->memory;
    uint64_t pc = frame->registers.value[REGISTER_PC], sp = frame->registers.value[REGISTER_SP];
    bool is_innermost = walk->native.len == 1;
    erlang->is_on_own_stack &= !is_innermost;
    erlang->may_be_moving &= !is_innermost;
    if (vec_last(&walk->native)->file)
        return LANGUAGE_NATIVE;
    if (!erlang->is_on_own_stack)
        beam_sites_update(&erlang->sites, memory);
    const struct beam_site *found = beam_sites_find(&erlang->sites, memory, pc, frame->is_return);
    if (!found)
        return beam_module_of(&erlang->sites.list, pc) ? LANGUAGE_DEAD_END : LANGUAGE_NATIVE;
    struct beam_site site = *found;
    vec_last(&walk->native)->is_dropped = true;
    if (site.is_root) {
        if (!walk->frames.len)
            language_walk_add(walk, (struct language_frame){.function = BEAM_FIRST_RETURN});
        return LANGUAGE_AT_ROOT;
    }
    if (site.exit == EXIT_BY_VENEER)
        return leave_veneer(memory, frame, caller);
    struct beam_function function;
    if (!beam_place_read(site.place, memory, pc - frame->is_return, &function)) {
        beam_sites_clear(&erlang->sites);
        walk->gap = GAP_FAILED_CHECK;
        return LANGUAGE_DEAD_END;
    }
    // The scheduler's loop never returns, and keeps no way back to its caller.
    bool is_scheduler = strcmp(function.name, SCHEDULER_LOOP) == 0;
    bool is_stub = beam_function_is_stub(&function);
    if (!is_stub || is_innermost || is_scheduler)
        language_walk_add(walk, (struct language_frame){.function = function.name,
                                                        .file = function.file,
                                                        .line = function.line});
    if (is_scheduler)
        return LANGUAGE_AT_ROOT;
    if (!walk->clue.record && registers_has(&frame->registers, beam_process_register))
        walk->clue.record = frame->registers.value[beam_process_register];
    if (is_stub && !erlang->is_on_own_stack && !site.saved_sp.is_known &&
        registers_has(&frame->registers, beam_marker_register) &&
        beam_is_on_threads_stack(&frame->registers))
        return leave_inner_stub(memory, frame, caller);
    if (!erlang->is_on_own_stack)
        erlang->may_be_moving |= site.saved_sp.is_in_memory &&
                                 registers_has(&frame->registers, beam_marker_register) &&
                                 beam_is_on_threads_stack(&frame->registers);
    enum language_way way = erlang->is_on_own_stack
                                ? LANGUAGE_CALLED
                                : find_own_stack(walk, &site, &frame->registers, &sp);
    if (way != LANGUAGE_CALLED)
        return way;
    if (!erlang->is_on_own_stack && site.exit != EXIT_BY_STACK)
        return leave_by_register(erlang, memory, &site, frame, sp, caller);
    erlang->is_on_own_stack = true;
    return find_caller(erlang, memory, frame->stack, sp + site.fresh_size, is_stub, caller);
}

const struct frame_reader erlang_frame_reader = {
    .signature = "enif_make_atom",
    .open = open_module,
    .close = close_erlang,
    .needs_stillness = true,
    .at_frame = at_frame,
};
