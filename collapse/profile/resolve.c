#include "collapse/profile/resolve.h"

#include "collapse/profile/copier.h"

#include <inttypes.h>

// The new frames for each unnamed one: `count` ids of `frames`, from `first`.
struct replacements {
    struct span {
        uint32_t first, count;
    } * spans;
    frame_list frames;
    struct resolver resolver;
};

struct module_ref profile_module_ref(const struct profile *profile, module_id id)
{
    struct module module = profile->modules.data[id];
    return (struct module_ref){profile_text(profile, module.name),
                               profile_text(profile, module.path),
                               profile_text(profile, module.build_id), module.handle};
}

static bool can_resolve(const struct frame *frame)
{
    return frame->kind == FRAME_UNNAMED && frame->has_address && frame->module;
}

bool profile_has_unnamed_frames(const struct profile *profile)
{
    vec_each(frame, &profile->frames)
        if (can_resolve(frame))
            return true;
    return false;
}

static int compare_addresses(const void *left, const void *right, void *profile)
{
    const struct frame *frames = ((const struct profile *)profile)->frames.data;
    const struct frame *a = &frames[*(const frame_id *)left],
                       *b = &frames[*(const frame_id *)right];
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->address, b->address);
}

static void resolve_frame(struct copier *copier, struct resolver resolver, frame_id id)
{
    struct replacements *replacements = copier->context;
    struct profile *to = copier->to;
    frame_id copy = copier_frame(copier, id);
    struct frame frame = to->frames.data[copy];
    struct module module = to->modules.data[frame.module];
    const struct profile *from = copier->from;
    uint32_t handle = from->modules.data[from->frames.data[id].module].handle;
    struct module_ref ref = {profile_text(to, module.name), profile_text(to, module.path),
                             profile_text(to, module.build_id), handle};
    struct resolution found = resolver.resolve(resolver.context, ref, frame.address);

    replacements->spans[id] = (struct span){replacements->frames.len, found.count ?: 1};
    for (size_t i = 0; i < found.count; i++) {
        frame.kind = FRAME_CODE;
        frame.name = profile_string(to, found.frames[i].function);
        frame.file = profile_string(to, found.frames[i].file);
        frame.line = found.frames[i].line;
        frame.inline_depth = i;
        vec_push(&replacements->frames, profile_frame(to, frame));
    }
    if (found.count)
        return;
    if (found.has_start || !frame.name) {
        CLEANUP(free_ptr)
        char *name =
            mem_printf("%s+0x%" PRIx64, ref.name, found.has_start ? found.start : frame.address);
        frame.name = profile_string(to, name);
    }
    vec_push(&replacements->frames, profile_frame(to, frame));
}

static stack_id replace_frame(struct copier *copier, stack_id parent, frame_id frame)
{
    const struct replacements *replacements = copier->context;
    struct span span = replacements->spans[frame];
    if (!span.count)
        return profile_stack(copier->to, parent, copier_frame(copier, frame));
    for (uint32_t i = 0; i < span.count; i++)
        parent = profile_stack(copier->to, parent, replacements->frames.data[span.first + i]);
    return parent;
}

static void name_variable(struct copier *copier, const struct awaited *original,
                          struct awaited *copy)
{
    struct resolver resolver = ((const struct replacements *)copier->context)->resolver;
    copy->module_offset = copy->module = 0;
    if (!original->module || !resolver.resolve_variable)
        return;
    struct resolution found = resolver.resolve_variable(
        resolver.context, profile_module_ref(copier->from, original->module),
        original->module_offset);
    if (!found.count)
        return;
    uint64_t offset = original->module_offset - found.start;
    CLEANUP(free_ptr)
    char *name = mem_printf(offset ? "%s+0x%" PRIx64 : "%s", found.frames->function, offset);
    copy->object = profile_string(copier->to, name);
}

struct profile *profile_resolve(const struct profile *profile, struct resolver resolver)
{
    struct replacements replacements = {
        .spans = mem_zeroed(profile->frames.len, sizeof(struct span)), .resolver = resolver};
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, profile_create());
    copier.rewrite = replace_frame;
    copier.amend = name_variable;
    copier.context = &replacements;
    copier.drops_handles = true;
    copier_info(&copier);

    CLEANUP(vec_deinit) frame_list unnamed = {0};
    for (frame_id id = 1; id < profile->frames.len; id++)
        if (can_resolve(&profile->frames.data[id]))
            vec_push(&unnamed, id);
    if (unnamed.len)
        qsort_r(unnamed.data, unnamed.len, sizeof(frame_id), compare_addresses, (void *)profile);
    vec_each(id, &unnamed)
        resolve_frame(&copier, resolver, *id);

    copier_all_runs(&copier);
    free(replacements.spans);
    vec_deinit(&replacements.frames);
    return copier.to;
}
