#include "pmp/runtime/go/reader.h"

#include "pmp/arch/go.h"
#include "pmp/runtime/go/program.h"

#include <signal.h>

struct go {
    struct go_program program; // first, for the reader of tasks
    // Of the current walk.
    bool has_passed_scheduler;
    uint64_t
        next_system_sp; // where the thread's stack goes on, after a call from C has been passed
};

// One frame in the runtime.
struct visit {
    struct go *go;
    struct language_walk *walk;
    const struct runtime_frame *frame;
    int32_t frame_size;
    uint64_t pc, sp;
    struct registers *caller;
};

static void *open_module(const struct runtime_module *module, struct peek *memory,
                         struct text *trouble)
{
    struct go_program program = {0};
    bool is_read = go_program_read(module, memory, &program);
    if (is_read && go_threads_are_known(&program.threads)) {
        struct go *go = mem_zeroed(1, sizeof(*go));
        go->program = program;
        return go;
    }
    // A position-independent program's descriptors are empty until it has been relocated, and a
    // new child's are gone once it has executed another.
    if (!is_read || module->has_had_time)
        text_printf(trouble, "pmp knows the runtime from Go 1.19, and this is another");
    return NULL;
}

static void close_go(void *state)
{
    struct go *go = state;
    go_threads_deinit(&go->program.threads);
    free(go);
}

// From the function's whole frame, which lies at `sp`.
static enum language_way leave_from(const struct visit *visit, uint64_t sp)
{
    struct registers here = {0};
    registers_set(&here, REGISTER_SP, sp);
    uint64_t link;
    if (registers_link(&visit->frame->registers, &link))
        registers_set_link(&here, link);
    struct frame_layout layout = go_frame_layout(visit->frame_size);
    enum frame_step step = frame_step(&layout, &here, true, visit->frame->stack, visit->caller);
    return language_way_of(step);
}

// What lies on another stack, or in the runtime's records, is in no copy.
static bool is_still(const struct visit *visit)
{
    visit->walk->relies_on_stillness |= visit->walk->is_still;
    visit->walk->gap = visit->walk->is_still ? visit->walk->gap : GAP_NEEDS_STILLNESS;
    return visit->walk->is_still;
}

static bool find_goroutines(const struct visit *visit, struct goroutine *system,
                            struct goroutine *current)
{
    return is_still(visit) && go_threads_find(&visit->go->program.threads, &visit->walk->memory,
                                              visit->walk->inner_tid, system, current);
}

// It is on the goroutine's stack, or has saved its place there and gone over to the thread's.
static enum language_way leave_switch(const struct visit *visit)
{
    enum { LARGEST_FRAME = 128 };
    struct goroutine system, current;
    if (!find_goroutines(visit, &system, &current))
        return LANGUAGE_DEAD_END;
    if (address_range_has(current.stack, visit->sp))
        return leave_from(visit, visit->sp);
    bool has_switched =
        system.saved_sp - visit->sp < LARGEST_FRAME && !visit->go->has_passed_scheduler;
    if (has_switched && address_range_has(current.stack, current.saved_sp))
        return leave_from(visit, current.saved_sp);
    return has_switched ? LANGUAGE_DEAD_END : LANGUAGE_NATIVE;
}

// The goroutine's stack may have moved since, so only its depth is kept. If the call was made from
// the thread's stack, there is no goroutine, and the stack pointer itself is kept.
static enum language_way leave_call_to_c(const struct visit *visit)
{
    struct peeked_code code = {&visit->walk->memory, 0, UINT64_MAX};
    struct go_call_slots slots = go_find_call_slots(peek_code(&code), visit->pc);
    struct word_reader stack = visit->frame->stack;
    uint64_t addr, depth;
    if (!slots.is_known || !visit->frame->is_return)
        return leave_switch(visit);
    if (!stack.read(stack.context, visit->sp + slots.goroutine, &addr) ||
        !stack.read(stack.context, visit->sp + slots.depth, &depth))
        return LANGUAGE_UNREADABLE;
    if (!addr)
        return leave_from(visit, depth);
    if (!is_still(visit))
        return LANGUAGE_DEAD_END;
    visit->walk->marks[0] = (struct stack_mark){{addr, 1}, visit->sp + slots.goroutine + 1};
    visit->walk->marks[1] = (struct stack_mark){{depth, 1}, visit->sp + slots.depth + 1};
    struct goroutine goroutine =
        go_goroutine_read(&visit->go->program.threads, &visit->walk->memory, addr);
    return depth <= goroutine.stack.size
               ? leave_from(visit, goroutine.stack.start + goroutine.stack.size - depth)
               : LANGUAGE_DEAD_END;
}

// On the goroutine's stack it poses as called by Go code. Its real frame is on the thread's, and
// keeps the place of the one before.
static enum language_way leave_call_from_c(const struct visit *visit)
{
    struct goroutine system, current;
    struct go *go = visit->go;
    if (!find_goroutines(visit, &system, &current))
        return visit->walk->is_still ? LANGUAGE_NATIVE : LANGUAGE_DEAD_END;
    if (!address_range_has(current.stack, visit->sp))
        return leave_from(visit, visit->sp);
    uint64_t sp = go->next_system_sp ?: system.saved_sp;
    go->next_system_sp = peek_word(&visit->walk->memory, sp + go_callback_link_at);
    return leave_from(visit, sp);
}

// It is also how a goroutine is preempted, and then the thread goes on to others.
static enum language_way leave_more_stack(const struct visit *visit)
{
    struct goroutine system, current;
    if (visit->go->has_passed_scheduler)
        return LANGUAGE_AT_ROOT;
    if (!find_goroutines(visit, &system, &current))
        return LANGUAGE_DEAD_END;
    if (!current.addr)
        return LANGUAGE_AT_ROOT;
    if (address_range_has(current.stack, visit->sp) && !visit->frame->is_return)
        return leave_from(visit, visit->sp);
    if (!address_range_has(current.stack, current.saved_sp))
        return LANGUAGE_DEAD_END;
    registers_set(visit->caller, REGISTER_PC, current.saved_pc);
    registers_set(visit->caller, REGISTER_SP, current.saved_sp);
    registers_set_link(visit->caller, current.saved_link);
    return LANGUAGE_CALLED;
}

// Another handler may have passed the signal on.
static enum language_way leave_signal_handler(const struct visit *visit)
{
    struct peeked_code code = {&visit->walk->memory, 0, UINT64_MAX};
    enum language_way way = leave_from(visit, visit->sp);
    struct registers next = *visit->caller;
    if (way != LANGUAGE_CALLED || !code_is_signal_return(peek_code(&code), next.value[REGISTER_PC]))
        return way;
    if (!is_still(visit))
        return LANGUAGE_DEAD_END;
    return frame_step_over_signal(next.value[REGISTER_SP], visit->frame->stack, visit->caller)
               ? LANGUAGE_INTERRUPTED
               : LANGUAGE_UNREADABLE;
}

// A signal handler has made it look as if the interrupted instruction had called it.
static enum language_way leave_injected_call(const struct visit *visit)
{
    enum language_way way = leave_from(visit, visit->sp);
    if (way != LANGUAGE_CALLED)
        return way;
    struct word_reader stack = visit->frame->stack;
    uint64_t link, *sp = &visit->caller->value[REGISTER_SP];
    if (go_injected_size && stack.read(stack.context, *sp, &link))
        registers_set_link(visit->caller, link);
    *sp += go_injected_size;
    return LANGUAGE_INTERRUPTED;
}

// It calls the vDSO on the thread's stack, and its frame pointer leads back.
static enum language_way leave_clock(const struct visit *visit)
{
    const struct registers *registers = &visit->frame->registers;
    struct goroutine system, current;
    if (go_clock_is_in_frame(registers, visit->frame_size))
        return leave_from(visit, visit->sp);
    if (registers->value[REGISTER_FP] - visit->sp <= (uint64_t)visit->frame_size)
        return LANGUAGE_NATIVE;
    if (!find_goroutines(visit, &system, &current))
        return visit->walk->is_still ? LANGUAGE_NATIVE : LANGUAGE_DEAD_END;
    return address_range_has(current.stack, visit->sp) ? leave_from(visit, visit->sp)
                                                       : LANGUAGE_NATIVE;
}

static enum language_way pass_scheduler(const struct visit *visit)
{
    visit->go->has_passed_scheduler = true;
    return LANGUAGE_NATIVE;
}

// The outermost frame has the last word.
static void note_clue(struct language_walk *walk, const struct registers *registers)
{
    size_t depth = walk->native.len;
    if (!walk->clue.record && registers_has(registers, go_goroutine_register))
        walk->clue.record = registers->value[go_goroutine_register];
    walk->clue.root_sp = registers->value[REGISTER_SP];
    walk->clue.entry_pc = depth > 1 ? walk->native.data[depth - 2].pc : 0;
}

static enum language_way at_frame(void *state, struct language_walk *walk,
                                  const struct runtime_frame *frame, struct registers *caller)
{
    static enum language_way (*const ways[GO_FUNCTION_COUNT])(const struct visit *) = {
        [GO_CALL_C] = leave_call_to_c,      [GO_CALL_FROM_C] = leave_call_from_c,
        [GO_SYSTEM_STACK] = leave_switch,   [GO_MORE_STACK] = leave_more_stack,
        [GO_SCHEDULE] = pass_scheduler,     [GO_SIGNAL_HANDLER] = leave_signal_handler,
        [GO_PREEMPT] = leave_injected_call, [GO_FAULT] = leave_injected_call,
        [GO_MONOTONIC_CLOCK] = leave_clock, [GO_WALL_CLOCK] = leave_clock};
    struct go *go = state;
    uint64_t addr = vec_last(&walk->native)->pc;
    if (walk->native.len == 1) {
        go->has_passed_scheduler = false;
        go->next_system_sp = 0;
    }
    if (!address_range_has(go->program.text, addr))
        return LANGUAGE_NATIVE;
    // The runtime sends it to any thread that runs Go code, whenever it likes.
    walk->expected_signal = SIGURG;
    note_clue(walk, &frame->registers);
    for (size_t i = 0; i < GO_FUNCTION_COUNT; i++) {
        const struct go_known_function *function = &go->program.functions[i];
        if (address_range_has(function->code, addr))
            return ways[i](&(struct visit){
                go, walk, frame, function->frame_sizes[addr - function->code.start],
                frame->registers.value[REGISTER_PC], frame->registers.value[REGISTER_SP], caller});
    }
    return LANGUAGE_NATIVE;
}

const struct frame_reader go_frame_reader = {
    .section = ".noptrdata",
    .loss = "stacks end where they go over to C or to the thread's own stack",
    .open = open_module,
    .close = close_go,
    .needs_stillness = true,
    .at_frame = at_frame,
};
