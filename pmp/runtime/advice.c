#include "pmp/runtime/advice.h"

#include "collapse/analysis/totals.h"
#include "pmp/runtime/runtimes.h"

// Generated code, or an interpreter, matters from this share of the samples.
static const double some_samples = 0.01;

// What a stack holds: a runtime_set, and these.
enum { HAS_UNNAMED_JIT = 1 << MOST_RUNTIMES, HAS_NAMED_JIT = HAS_UNNAMED_JIT << 1 };

// The weight of the samples whose stacks hold each thing.
struct tally {
    weight_t in_runtime[MOST_RUNTIMES], unnamed_jit, named_jit;
};

static unsigned content_of(const struct profile *profile, const struct frame *frame,
                           const runtime_set *by_module)
{
    const char *name = profile_text(profile, frame->name);
    if (!frame->has_address && runtime_of_frame(profile, frame))
        return HAS_NAMED_JIT;
    if (strcmp(profile_text(profile, profile->modules.data[frame->module].name), JIT_NAME) == 0)
        return text_starts_with(name, JIT_NAME) ? HAS_UNNAMED_JIT : HAS_NAMED_JIT;
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->stand_in && strcmp(name, (*runtime)->stand_in) == 0)
            return by_module[frame->module] | HAS_UNNAMED_JIT;
    return by_module[frame->module];
}

static struct tally count(const struct profile *profile)
{
    CLEANUP(free_ptr) runtime_set *by_module = mem_zeroed(profile->modules.len, sizeof(*by_module));
    for (module_id id = 0; id < profile->modules.len; id++)
        by_module[id] = runtimes_of_module(profile_text(profile, profile->modules.data[id].name));

    struct tally tally = {0};
    CLEANUP(free_ptr) weight_t *weights = stack_weights(profile, 0);
    CLEANUP(free_ptr) unsigned *content = mem_zeroed(profile->stacks.len, sizeof(*content));
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        content[id] = content[profile_parent(profile, id)] |
                      content_of(profile, profile_leaf(profile, id), by_module);
        if (!weights[id])
            continue;
        for (size_t row = 0; runtimes[row]; row++)
            tally.in_runtime[row] += content[id] >> row & 1 ? weights[id] : 0;
        if (content[id] & HAS_NAMED_JIT)
            tally.named_jit += weights[id];
        else if (content[id] & HAS_UNNAMED_JIT)
            tally.unnamed_jit += weights[id];
    }
    return tally;
}

void runtimes_advise(const struct profile *named, struct notes *notes)
{
    // Without frame pointers, no stack may get from the generated code to the runtime's own.
    runtime_set by_process_name = 0;
    vec_each(thread, &named->threads)
        by_process_name |= runtimes_of_module(profile_text(named, thread->key.process_name));

    struct tally tally = count(named);
    weight_t some = some_samples * profile_total(named);
    bool lacks_map = tally.unnamed_jit > tally.named_jit / 4, knows_jit = false;
    for (size_t row = 0; runtimes[row]; row++) {
        weight_t weight = tally.in_runtime[row];
        bool is_jit = runtimes[row]->kind == RUNTIME_JIT;
        bool needs_advice = is_jit ? lacks_map && (weight || by_process_name >> row & 1)
                                   : !tally.named_jit && weight && weight >= some;
        if (needs_advice && runtimes[row]->advice)
            notes_add(notes, "%s", runtimes[row]->advice);
        knows_jit |= needs_advice && is_jit;
    }
    if (lacks_map && !knows_jit && tally.unnamed_jit >= some)
        notes_add(notes, "code outside any file shows as " JIT_NAME
                         "; a runtime can name it by writing /tmp/perf-PID.map");
}
