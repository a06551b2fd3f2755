#include "collapse/profile/copier.h"

#include <string.h>

void copier_init(struct copier *copier, const struct profile *from, struct profile *to)
{
    *copier = (struct copier){
        .from = from,
        .strings = mem_zeroed(strings_count(&from->strings), sizeof(uint32_t)),
        .frames = mem_zeroed(from->frames.len, sizeof(uint32_t)),
        .stacks = mem_zeroed(from->stacks.len, sizeof(uint32_t)),
        .awaited = mem_zeroed(from->awaited.len, sizeof(uint32_t)),
    };
    copier_redirect(copier, to);
}

void copier_redirect(struct copier *copier, struct profile *to)
{
    const struct profile *from = copier->from;
    if (copier->highest > UINT32_MAX / 2) {
        memset(copier->strings, 0, strings_count(&from->strings) * sizeof(uint32_t));
        memset(copier->frames, 0, from->frames.len * sizeof(uint32_t));
        memset(copier->stacks, 0, from->stacks.len * sizeof(uint32_t));
        memset(copier->awaited, 0, from->awaited.len * sizeof(uint32_t));
        copier->highest = 0;
    }
    copier->to = to;
    copier->stacks[0] = copier->awaited[0] = copier->base = ++copier->highest;
}

static void remember(struct copier *copier, uint32_t *entry, uint32_t id)
{
    *entry = copier->base + id;
    if (*entry > copier->highest)
        copier->highest = *entry;
}

void copier_deinit(struct copier *copier)
{
    free(copier->strings);
    free(copier->frames);
    free(copier->stacks);
    free(copier->awaited);
    vec_deinit(&copier->path);
}

void copier_info(struct copier *copier)
{
    struct profile_info info = copier->from->info;
    info.unit = copier_string(copier, info.unit);
    info.command = copier_string(copier, info.command);
    copier->to->info = info;
}

string_id copier_string(struct copier *copier, string_id id)
{
    const struct strings *from = &copier->from->strings;
    if (copier->strings[id] < copier->base)
        remember(
            copier, &copier->strings[id],
            strings_intern(&copier->to->strings, strings_text(from, id), strings_len(from, id)));
    return copier->strings[id] - copier->base;
}

static module_id copy_module(struct copier *copier, module_id id)
{
    struct module module = copier->from->modules.data[id];
    module.name = copier_string(copier, module.name);
    module.path = copier_string(copier, module.path);
    module.build_id = copier_string(copier, module.build_id);
    module.handle = copier->drops_handles ? 0 : module.handle;
    return profile_module(copier->to, module);
}

frame_id copier_frame(struct copier *copier, frame_id id)
{
    if (copier->frames[id] < copier->base) {
        struct frame frame = copier->from->frames.data[id];
        frame.module = copy_module(copier, frame.module);
        frame.name = copier_string(copier, frame.name);
        frame.file = copier_string(copier, frame.file);
        remember(copier, &copier->frames[id], profile_frame(copier->to, frame));
    }
    return copier->frames[id] - copier->base;
}

stack_id copier_stack(struct copier *copier, stack_id id)
{
    for (; copier->stacks[id] < copier->base; id = profile_parent(copier->from, id))
        vec_push(&copier->path, id);
    stack_id copy = copier->stacks[id] - copier->base;
    while (copier->path.len) {
        id = copier->path.data[--copier->path.len];
        frame_id frame = copier->from->stacks.data[id].frame;
        copy = copier->rewrite ? copier->rewrite(copier, copy, frame)
                               : profile_stack(copier->to, copy, copier_frame(copier, frame));
        remember(copier, &copier->stacks[id], copy);
    }
    return copy;
}

awaited_id copier_awaited(struct copier *copier, awaited_id id)
{
    if (copier->awaited[id] < copier->base) {
        struct awaited copy = copier->from->awaited.data[id];
        copy.module = copy_module(copier, copy.module);
        copy.noun = copier_string(copier, copy.noun);
        copy.object = copier_string(copier, copy.object);
        copy.holder_name = copier_string(copier, copy.holder_name);
        copy.holder_stack = copier_stack(copier, copy.holder_stack);
        if (copier->amend)
            copier->amend(copier, &copier->from->awaited.data[id], &copy);
        remember(copier, &copier->awaited[id], profile_awaited(copier->to, copy));
    }
    return copier->awaited[id] - copier->base;
}

thread_id copier_thread(struct copier *copier, const struct thread *thread)
{
    struct thread_key key = thread->key;
    key.process_name = copier_string(copier, key.process_name);
    key.name = copier_string(copier, key.name);
    thread_id id = profile_thread(copier->to, key);
    struct thread *copy = &copier->to->threads.data[id];
    copy->parent = copy->parent ?: thread->parent;
    copy->keeps_house |= thread->keeps_house;
    return id;
}

struct run copier_run(struct copier *copier, struct run run)
{
    run.stack = copier_stack(copier, run.stack);
    run.wait = copier_stack(copier, run.wait);
    run.awaited = copier_awaited(copier, run.awaited);
    run.command = run.command ? copier_string(copier, run.command) : 0;
    return run;
}

void copier_all_runs(struct copier *copier)
{
    vec_each(thread, &copier->from->threads) {
        if (!thread->runs.len)
            continue;
        thread_id copy = copier_thread(copier, thread);
        vec_each(run, &thread->runs)
            profile_add_run(copier->to, copy, copier_run(copier, *run));
    }
}

struct profile *profile_copy(const struct profile *profile)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, profile_create());
    copier_info(&copier);
    copier_all_runs(&copier);
    return copier.to;
}
