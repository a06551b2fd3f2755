#include "pmp/unwind/unwinder.h"

#include "pmp/unwind/language_frames.h"
#include "pmp/unwind/step.h"

// Where a stack enters another library, or generated code.
struct crossing {
    uint64_t addr;
    size_t depth; // how many frames lie before it
};

struct unwinder {
    struct cfi *cfi;
    struct rules *rules;
    struct generated_code generated_code;
    size_t max_depth;
    struct stack stack, task_stack;
    struct language_frames language_frames;
    VEC(struct crossing) crossings;
};

struct unwinder *unwinder_create(struct debug_search search, size_t max_depth)
{
    struct unwinder *unwinder = mem_zeroed(1, sizeof(*unwinder));
    unwinder->cfi = cfi_create();
    unwinder->rules = rules_create(unwinder->cfi, search);
    unwinder->max_depth = unwinder->language_frames.walk.max_depth = max_depth;
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rules_destroy(unwinder->rules);
    cfi_destroy(unwinder->cfi);
    generated_code_deinit(&unwinder->generated_code);
    vec_deinit(&unwinder->stack.frames);
    vec_deinit(&unwinder->task_stack.frames);
    language_frames_deinit(&unwinder->language_frames);
    vec_deinit(&unwinder->crossings);
    free(unwinder);
}

void unwinder_prepare(struct unwinder *unwinder, struct address_space *space)
{
    vec_each(mapping, &space->mappings)
        if (mapping->object)
            rules_prepare(unwinder->rules, mapping->object);
}

void unwinder_catch_up(struct unwinder *unwinder)
{
    rules_catch_up(unwinder->rules);
}

void unwinder_forget(struct unwinder *unwinder, const struct object *object)
{
    rules_forget(unwinder->rules, object);
}

static struct stack_frame frame_in_file(const struct mapping *mapping, uint64_t addr, uint64_t sp)
{
    uint64_t base = mapping->has_bias ? mapping->bias + mapping->object->elf->base_vaddr
                                      : mapping->start - mapping->file_offset;
    return (struct stack_frame){mapping->object, addr - base, .sp = sp};
}

static struct stack_frame frame_at(struct walk *walk, uint64_t addr)
{
    if (walk->mapping->object)
        return frame_in_file(walk->mapping, addr, walk->sp);
    return (struct stack_frame){address_space_jit(walk->space, walk->target), addr, .sp = walk->sp};
}

static void walk_once(struct unwinder *unwinder, struct walk_subject subject, struct walk *walk,
                      const struct registers *registers)
{
    struct stack *stack = &unwinder->stack;
    stack->frames.len = unwinder->crossings.len = 0;
    language_frames_start(&unwinder->language_frames, subject, walk->memory);
    step_start(walk, registers);
    struct rule rule;
    uint64_t relay = 0; // the newest frame is one
    do {
        const struct mapping *previous = walk->mapping;
        uint64_t addr = walk->pc - walk->is_return;
        walk->mapping = address_space_find(walk->space, addr);
        if (!walk->mapping || stack->frames.len - (relay > 0) == unwinder->max_depth) {
            stack->end = walk->mapping ? STACK_TOO_DEEP : STACK_NO_UNWIND_INFO;
            walk->unmapped_pc = walk->mapping ? 0 : addr;
            return;
        }
        if (walk->mapping != previous)
            vec_push(&unwinder->crossings, (struct crossing){addr, stack->frames.len});
        rule = step_rule(walk);
        // After a jump through a register, the registers can look as they do in a system call.
        bool in_syscall = registers->in_syscall && rule.follows_call;
        bool is_past = walk->is_return ? !rule.is_entered : !stack->frames.len && in_syscall;
        // The leaf of a system call is the function that the program called for it.
        // If that has jumped to the relay, and so has no frame, the relay stands for it.
        bool replaces_relay = relay && rule.callee == relay && walk->mapping == previous;
        relay = replaces_relay || (!stack->frames.len && in_syscall) ? rule.relay : 0;
        stack->frames.len -= replaces_relay;
        if (stack->frames.len == unwinder->max_depth) {
            stack->end = STACK_TOO_DEEP;
            return;
        }
        vec_push(&stack->frames, frame_at(walk, walk->pc - is_past));
        vec_last(&stack->frames)->leaves_signal = rule.leaves_signal;
        const struct elf_file *file = walk->mapping->has_bias ? walk->mapping->object->elf : NULL;
        language_frames_note(
            &unwinder->language_frames, stack->frames.len,
            (struct native_frame){addr, walk->sp, file, .has_table = rule.kind == RULE_CFI});
        walk->unmapped_pc = 0;
    } while (step_to_caller(walk, rule));
    stack->end = walk->end;
}

// The first library of the walk that is no longer there, if any; the maps have then been read
// again.
static const struct crossing *find_replaced(const struct unwinder *unwinder,
                                            const struct walk *walk)
{
    vec_each(crossing, &unwinder->crossings)
        if (!address_space_watch(walk->space, walk->target, crossing->addr))
            return crossing;
    return NULL;
}

// Whether the walk met code that may have been mapped lately, and the maps have been read again.
static bool found_new_code(const struct unwinder *unwinder, const struct walk *walk)
{
    vec_each(crossing, &unwinder->crossings)
        if (!address_space_find(walk->space, crossing->addr)->object &&
            address_space_reconsider(walk->space, walk->target, crossing->addr))
            return true;
    return unwinder->stack.end != STACK_COMPLETE && walk->unmapped_pc &&
           address_space_reconsider(walk->space, walk->target, walk->unmapped_pc);
}

const struct stack *unwinder_walk(struct unwinder *unwinder, struct walk_subject subject,
                                  const struct registers *registers, struct stack_memory *memory)
{
    struct walk walk = {unwinder->cfi,
                        unwinder->rules,
                        &unwinder->generated_code,
                        subject.target,
                        subject.space,
                        memory,
                        .languages = &unwinder->language_frames};
    rules_set_hurry(unwinder->rules, memory->is_held);
    walk_once(unwinder, subject, &walk, registers);
    const struct crossing *replaced = find_replaced(unwinder, &walk);
    if (replaced && !stack_memory_is_still(memory)) {
        // The thread has run on, so either library may have been there when its stack was copied.
        unwinder->stack.frames.len = replaced->depth;
        unwinder->stack.end = STACK_MISSED;
    } else if (replaced || found_new_code(unwinder, &walk)) {
        walk_once(unwinder, subject, &walk, registers);
        // Start watching whatever was found.
        vec_each(crossing, &unwinder->crossings)
            address_space_watch(subject.space, subject.target, crossing->addr);
    }
    return language_frames_finish(&unwinder->language_frames, &unwinder->stack, memory);
}

const struct stack *unwinder_task_stack(struct unwinder *unwinder, struct walk_subject subject,
                                        const struct language *language, const struct task *task)
{
    static const enum stack_end ends[TASK_STACK_COUNT] = {[TASK_STACK_TOO_DEEP] = STACK_TOO_DEEP,
                                                          [TASK_STACK_DEAD_END] =
                                                              STACK_NO_UNWIND_INFO,
                                                          [TASK_STACK_ON_THREAD] = STACK_MISSED,
                                                          [TASK_STACK_TORN] = STACK_MISSED};
    struct stack *stack = &unwinder->task_stack;
    const struct task_reader *reader = language->runtime->tasks;
    struct language_walk *walk = &unwinder->language_frames.walk;
    stack->frames.len = 0;
    stack->end = ends[task->stack];
    if (reader->name_places) {
        language_walk_start(walk, subject.target);
        if (!reader->name_places(language->tasks, task, walk) || walk->gap)
            stack->end = walk->gap == GAP_TOO_DEEP ? STACK_TOO_DEEP : STACK_MISSED;
        vec_each(frame, &walk->frames)
            vec_push(&stack->frames,
                     (struct stack_frame){.runtime = language->runtime, .named = frame});
        return stack;
    }
    for (size_t i = 0; i < task->depth; i++) {
        const struct mapping *mapping = address_space_find(subject.space, task->places[i]);
        if (!mapping || !mapping->object) {
            stack->end = STACK_MISSED;
            break;
        }
        vec_push(&stack->frames, frame_in_file(mapping, task->places[i], 0));
    }
    return stack;
}
