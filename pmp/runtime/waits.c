#include "pmp/runtime/waits.h"

#include "collapse/analysis/plumbing.h"
#include "pmp/runtime/runtimes.h"

#include <fnmatch.h>
#include <string.h>

// Looks at the plumbing, and at the frame that called it.
static bool shows_sign(const struct profile *profile, stack_id stack, const char *function)
{
    for (; stack; stack = profile_parent(profile, stack)) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (fnmatch(function, profile_text(profile, frame->name), 0) == 0)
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
            if ((!reading.runtime || sign->layer > layer) &&
                shows_sign(profile, stack, sign->function)) {
                reading = (struct futex_reading){sign->use, *runtime};
                layer = sign->layer;
            }
        }
    }
    return reading;
}

uint64_t runtimes_first_futex(const struct profile *profile, stack_id stack, uint64_t address)
{
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        const char *function = (*runtime)->waits.two_futexes;
        if (function && shows_sign(profile, stack, function))
            return address & ~UINT64_C(7);
    }
    return address;
}

static bool allows_glibc_lock(const struct profile *profile, const struct frame *frame)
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

bool runtimes_believe_layout(const struct profile *profile, stack_id stack,
                             enum futex_use by_layout, struct futex_reading reading)
{
    while (profile_leaf(profile, stack)->inline_depth)
        stack = profile_parent(profile, stack);
    // Any lock that glibc did not wait for only happens to look like one of its own.
    if (!by_layout || (stack && !allows_glibc_lock(profile, profile_leaf(profile, stack))))
        return false;
    // So may a semaphore or a barrier, with its neighbours, look like an old glibc's rwlock.
    return by_layout != USE_RWLOCK || (reading.use != USE_SEMAPHORE && reading.use != USE_BARRIER);
}

bool runtime_waits_for_no_lock_in(const struct runtime *runtime, const char *function)
{
    for (const struct futex_sign *sign = runtime->waits.signs; sign && sign->function; sign++)
        if (!futex_use_is_lock(sign->use) && fnmatch(sign->function, function, 0) == 0)
            return true;
    return false;
}

static bool shows_housekeeping(const struct profile *profile, stack_id at, const char *thread_name)
{
    const struct frame *frame = profile_leaf(profile, at);
    const char *module = profile_text(profile, profile->modules.data[frame->module].name);
    for (const struct runtime *const *each = runtimes; *each; each++) {
        const struct runtime_waits *waits = &(*each)->waits;
        if (patterns_match(waits->housekeeping_functions, profile_text(profile, frame->name)) ||
            (patterns_match(waits->housekeeping_threads, thread_name) &&
             patterns_match((*each)->modules, module)))
            return true;
    }
    return false;
}

bool runtimes_keep_house(const struct profile *profile, stack_id stack, const char *thread_name)
{
    bool does = false;
    for (; stack; stack = profile_parent(profile, stack)) {
        const struct frame *frame = profile_leaf(profile, stack);
        if (frame->is_language && !frame_is_plumbing(frame))
            return false;
        does = does || shows_housekeeping(profile, stack, thread_name);
    }
    return does;
}

static const char *const nouns[] = {
    [USE_UNKNOWN] = "futex",       [USE_MUTEX] = "mutex",
    [USE_RWLOCK] = "rwlock",       [USE_STDIO_LOCK] = "stdio lock",
    [USE_LOCK] = "lock",           [USE_NAMED_LOCK] = "lock",
    [USE_JOIN] = "join",           [USE_CONDITION] = "condition",
    [USE_SEMAPHORE] = "semaphore", [USE_BARRIER] = "barrier",
    [USE_ONCE] = "once",
};

const char *futex_use_noun(enum futex_use use)
{
    return nouns[use];
}

enum futex_use futex_use_by_noun(const char *noun)
{
    for (enum futex_use use = 0; use < ARRAY_LEN(nouns); use++)
        if (strcmp(nouns[use], noun) == 0)
            return use;
    return USE_UNKNOWN;
}

bool futex_use_is_lock(enum futex_use use)
{
    return (use >= USE_MUTEX && use <= USE_NAMED_LOCK) || use == USE_ONCE;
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
