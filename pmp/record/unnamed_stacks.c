#include "pmp/record/unnamed_stacks.h"

#include "pmp/symbol/kernel_symbols.h"

#include <stdio.h>

void unnamed_stacks_deinit(struct unnamed_stacks *stacks)
{
    int_map_deinit(&stacks->modules);
    int_map_deinit(&stacks->first_frames);
    stacks->last_runtime = NULL;
}

frame_id unnamed_stacks_first_frame(const struct unnamed_stacks *stacks,
                                    const struct int_map *handles)
{
    frame_id first = stacks->profile->frames.len;
    for (size_t i = 0; i < handles->capacity; i++) {
        struct int_entry entry = handles->entries[i];
        frame_id own = entry.value ? int_map_get(&stacks->first_frames, entry.key) : 0;
        first = own && own < first ? own : first;
    }
    return first;
}

static module_id module_of(struct unnamed_stacks *stacks, const struct object *object)
{
    module_id id = int_map_get(&stacks->modules, object->handle);
    if (id)
        return id;
    struct module module = {
        .name = profile_string(stacks->profile, path_basename(object->path)),
        .path = profile_string(stacks->profile, object->path),
        .build_id = profile_string(stacks->profile, object->elf ? object->elf->build_id : NULL),
        .handle = object->handle,
    };
    id = profile_module(stacks->profile, module);
    int_map_set(&stacks->modules, object->handle, id);
    int_map_set(&stacks->first_frames, object->handle, stacks->profile->frames.len);
    return id;
}

static stack_id push_named(struct unnamed_stacks *stacks, stack_id parent, enum frame_kind kind,
                           const char *name)
{
    return profile_stack(stacks->profile, parent, profile_named_frame(stacks->profile, kind, name));
}

static struct frame frame_of(struct unnamed_stacks *stacks, const struct stack_frame *frame)
{
    struct profile *profile = stacks->profile;
    if (!frame->named)
        return (struct frame){.kind = FRAME_UNNAMED,
                              .module = module_of(stacks, frame->object),
                              .address = frame->address,
                              .has_address = true};
    if (stacks->last_runtime != frame->runtime) {
        string_id name = profile_string(profile, frame->runtime->frames_module);
        stacks->last_module = profile_module(profile, (struct module){name, .path = name});
        stacks->last_runtime = frame->runtime;
    }
    return (struct frame){.kind = FRAME_CODE,
                          .module = stacks->last_module,
                          .name = profile_string(profile, frame->named->function),
                          .file = profile_string(profile, frame->named->file),
                          .line = frame->named->line,
                          .inline_depth = frame->named->inline_depth};
}

stack_id unnamed_stacks_add(struct unnamed_stacks *stacks, const struct stack *stack)
{
    stack_id id = 0;
    if (stack->end != STACK_COMPLETE)
        id = push_named(stacks, 0, FRAME_LABEL, FRAME_NAME_TRUNCATED);
    else if (!stack->frames.len)
        id = push_named(stacks, 0, FRAME_LABEL, "[kernel worker]");
    if (stack->end == STACK_SPARED || stack->end == STACK_NEEDS_STILLNESS)
        id = push_named(stacks, id, FRAME_LABEL, FRAME_NAME_NOT_STOPPED);
    for (size_t i = stack->frames.len; i-- > 0;) {
        struct frame frame = frame_of(stacks, &stack->frames.data[i]);
        id = profile_stack(stacks->profile, id, profile_frame(stacks->profile, frame));
    }
    return id;
}

stack_id unnamed_stacks_add_wait(struct unnamed_stacks *stacks, long syscall,
                                 const struct text *kernel)
{
    char name[256];
    stack_id id = 0;
    if (syscall >= 0) {
        if (syscall_name(syscall))
            snprintf(name, sizeof(name), "[%s]", syscall_name(syscall));
        else
            snprintf(name, sizeof(name), "[syscall_%ld]", syscall);
        id = push_named(stacks, 0, FRAME_SYSCALL, name);
    }
    for (size_t end = kernel ? kernel->len : 0; end > 0;) {
        const char *before = memrchr(kernel->data, '\0', end - 1);
        end = before ? before - kernel->data + 1 : 0;
        snprintf(name, sizeof(name), "%s" KERNEL_SUFFIX, kernel->data + end);
        id = push_named(stacks, id, FRAME_KERNEL, name);
    }
    return id;
}

stack_id unnamed_stacks_add_reason(struct unnamed_stacks *stacks, const char *reason)
{
    char name[256];
    snprintf(name, sizeof(name), "[%s]", reason);
    return push_named(stacks, 0, FRAME_SYSCALL, name);
}

stack_id unnamed_stacks_add_kernel(struct unnamed_stacks *stacks, const struct stack *stack)
{
    stack_id id = 0;
    for (size_t i = stack->kernel_depth; i-- > 0;) {
        struct frame frame = {
            .kind = FRAME_KERNEL, .address = stack->kernel_addrs[i], .has_address = true};
        id = profile_stack(stacks->profile, id, profile_frame(stacks->profile, frame));
    }
    return id;
}

awaited_id unnamed_stacks_add_awaited(struct unnamed_stacks *stacks, const struct wait_facts *facts)
{
    struct profile *profile = stacks->profile;
    if (!facts->noun && !facts->address && !facts->holder_pid)
        return 0;
    struct awaited awaited = {
        .address = facts->address,
        .module_offset = facts->module_offset,
        .module = facts->module ? module_of(stacks, facts->module) : 0,
        .noun = profile_string(profile, facts->noun),
        .object = profile_string(profile, facts->object),
        .holder_pid = facts->holder_pid,
        .holder_tid = facts->holder_tid,
        .holder_name = profile_string(profile, facts->holder_name),
        .kind = facts->kind,
        .is_inferred = facts->is_inferred,
    };
    return profile_awaited(profile, awaited);
}
