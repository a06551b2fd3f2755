#include "pmp/runtime/mixed.h"

#include "collapse/profile/copier.h"
#include "pmp/runtime/runtimes.h"

struct mixing {
    bool *is_interpreters; // by frame
    // By frame: how many parts of its file's path tell it from its namesakes; 0 if it has none.
    unsigned *path_parts;
};

static bool is_interpreters(const struct profile *profile, const struct frame *frame,
                            const struct runtime *runtime)
{
    const char *name = profile_text(profile, frame->name);
    const char *module = profile_text(profile, profile->modules.data[frame->module].name);
    return !frame->is_language &&
           (patterns_match(runtime->interpreter.modules, module) ||
            patterns_match(runtime->interpreter.functions, name)) &&
           !patterns_match(runtime->plumbing.functions, name) &&
           !patterns_match(runtime->interpreter.worth_seeing, name);
}

static const char *last_parts(const char *path, unsigned count)
{
    const char *at = path + strlen(path);
    while (at > path && (at[-1] != '/' || --count))
        at--;
    return at;
}

static int compare_places(const void *left, const void *right, void *profile)
{
    const struct frame *frames = ((const struct profile *)profile)->frames.data;
    const struct frame *a = &frames[*(const frame_id *)left],
                       *b = &frames[*(const frame_id *)right];
    if (a->name != b->name || a->file == b->file)
        return COMPARE(a->name, b->name);
    // From the end, so that the paths that end most alike are neighbours.
    const char *x = profile_text(profile, a->file), *y = profile_text(profile, b->file);
    size_t i = strlen(x), j = strlen(y);
    for (; i && j && x[i - 1] == y[j - 1]; j--)
        i--;
    return i && j ? COMPARE(x[i - 1], y[j - 1]) : COMPARE(i, j);
}

static unsigned parts_that_differ(const struct profile *profile, frame_id one, frame_id other)
{
    const struct frame *a = &profile->frames.data[one], *b = &profile->frames.data[other];
    if (a->name != b->name)
        return 0;
    unsigned count = 1;
    while (strcmp(last_parts(profile_text(profile, a->file), count),
                  last_parts(profile_text(profile, b->file), count)) == 0)
        count++;
    return count;
}

static void find_namesakes(const struct profile *profile, frame_list *own, unsigned *path_parts)
{
    qsort_r(own->data, own->len, sizeof(frame_id), compare_places, (void *)profile);
    const frame_id *ids = own->data;
    for (size_t first = 0, end; first < own->len; first = end) {
        for (end = first + 1;
             end < own->len && !compare_places(&ids[first], &ids[end], (void *)profile);)
            end++;
        unsigned before = first ? parts_that_differ(profile, ids[first], ids[first - 1]) : 0;
        unsigned after = end < own->len ? parts_that_differ(profile, ids[first], ids[end]) : 0;
        for (size_t i = first; i < end; i++)
            path_parts[ids[i]] = before > after ? before : after;
    }
}

// The root stays, whoever's it is.
static stack_id mix_frame(struct copier *copier, stack_id parent, frame_id id)
{
    const struct mixing *mixing = copier->context;
    struct profile *to = copier->to;
    if (parent && mixing->is_interpreters[id])
        return parent;
    frame_id copy = copier_frame(copier, id);
    if (mixing->path_parts[id]) {
        struct frame frame = to->frames.data[copy];
        CLEANUP(free_ptr)
        char *name = mem_printf("%s (%s)", profile_text(to, frame.name),
                                last_parts(profile_text(to, frame.file), mixing->path_parts[id]));
        frame.name = profile_string(to, name);
        copy = profile_frame(to, frame);
    }
    return profile_stack(to, parent, copy);
}

static void copy_runs(const struct profile *profile, struct mixing *mixing, struct profile *mixed)
{
    CLEANUP(free_ptr) bool *has_language = mem_zeroed(profile->stacks.len, sizeof(bool));
    for (stack_id id = 1; id < profile->stacks.len; id++)
        has_language[id] =
            has_language[profile_parent(profile, id)] || profile_leaf(profile, id)->is_language;
    CLEANUP(copier_deinit) struct copier plain;
    CLEANUP(copier_deinit) struct copier mixer;
    copier_init(&plain, profile, mixed);
    copier_init(&mixer, profile, mixed);
    mixer.rewrite = mix_frame;
    mixer.context = mixing;
    copier_info(&plain);
    vec_each(thread, &profile->threads) {
        thread_id copy = copier_thread(&plain, thread);
        vec_each(run, &thread->runs)
            profile_add_run(mixed, copy,
                            copier_run(has_language[run->stack] ? &mixer : &plain, *run));
    }
}

struct profile *profile_mix(const struct profile *profile)
{
    CLEANUP(vec_deinit) frame_list own = {0};
    CLEANUP(int_map_deinit) struct int_map present = {0};
    for (frame_id id = 1; id < profile->frames.len; id++) {
        const struct frame *frame = &profile->frames.data[id];
        if (!frame->is_language)
            continue;
        int_map_set(&present, (uintptr_t)runtime_of_frame(profile, frame), true);
        if (frame->file && !frame->has_address)
            vec_push(&own, id);
    }
    if (!own.len)
        return NULL;
    CLEANUP(free_ptr) bool *is_dropped = mem_zeroed(profile->frames.len, sizeof(bool));
    CLEANUP(free_ptr) unsigned *path_parts = mem_zeroed(profile->frames.len, sizeof(unsigned));
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        for (frame_id id = 1;
             id < profile->frames.len && int_map_get(&present, (uintptr_t)*runtime); id++)
            is_dropped[id] |= is_interpreters(profile, &profile->frames.data[id], *runtime);
    find_namesakes(profile, &own, path_parts);
    struct profile *mixed = profile_create();
    copy_runs(profile, &(struct mixing){is_dropped, path_parts}, mixed);
    return mixed;
}
