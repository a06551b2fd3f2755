#include "pmp/runtime/waits.h"

#include "collapse/analysis/plumbing.h"
#include "pmp/runtime/runtimes.h"

#include <fnmatch.h>
#include <string.h>

// Looks at the plumbing, and at the frame that called it.
static bool shows_sign(const struct profile *profile, stack_id stack, const struct futex_sign *sign)
{
    for (; stack; stack = profile_parent(profile, stack)) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (fnmatch(sign->function, profile_text(profile, frame->name), 0) == 0)
            return true;
        // A stripped program's own copy of libc, or of an interpreter, has no names to go by.
        if (frame->kind != FRAME_UNNAMED && !frame_is_plumbing(frame))
            break;
    }
    return false;
}

struct futex_reading runtimes_read_futex(const struct profile *profile, stack_id stack)
{
    struct futex_reading reading = {USE_UNKNOWN, NULL};
    enum futex_layer layer = LAYER_INNER;
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        const struct futex_sign *sign = (*runtime)->waits.signs;
        for (; sign && sign->function; sign++) {
            if ((!reading.runtime || sign->layer > layer) && shows_sign(profile, stack, sign)) {
                reading = (struct futex_reading){sign->use, *runtime};
                layer = sign->layer;
            }
        }
    }
    return reading;
}

bool runtimes_allow_glibc_lock(const struct profile *profile, const struct frame *frame)
{
    const char *module = profile_text(profile, profile->modules.data[frame->module].name);
    bool has_name = frame->kind == FRAME_CODE;
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        const struct runtime_waits *waits = &(*runtime)->waits;
        if (patterns_match(waits->own_futex_modules, module) ||
            (has_name &&
             patterns_match(waits->own_futex_functions, profile_text(profile, frame->name))))
            return false;
    }
    return !has_name || frame_is_plumbing(frame);
}

bool runtimes_have_host_module(const char *name)
{
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if (patterns_match((*runtime)->waits.host_modules, name))
            return true;
    return false;
}

const struct runtime *runtime_scheduling_in(const char *function)
{
    const struct runtime *const *runtime = runtimes;
    while (*runtime && !patterns_match((*runtime)->waits.scheduler_functions, function))
        runtime++;
    return *runtime;
}

const struct named_lock *runtime_named_lock(const char *runtime_name)
{
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->waits.named_lock.key && strcmp((*runtime)->name, runtime_name) == 0)
            return &(*runtime)->waits.named_lock;
    return NULL;
}
