// What a futex stands for, going by the functions that wait on it.
#include "collapse/analysis/plumbing.h"
#include "pmp/hang/examine.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

// The first row that matches any of the runtime's frames decides, so a language's own lock comes
// before the libc call that it is made of.
static const struct {
    const char *function;
    enum wait_kind kind;
} signs[] = {
    {"take_gil", WAITS_PYTHON_LOCK},
    {"PyEval_RestoreThread", WAITS_PYTHON_LOCK},
    {"PyThread_acquire_lock*", WAITS_PYTHON_LOCK},
    {"_PyMutex_Lock*", WAITS_PYTHON_LOCK},
    {"ObjectMonitor::[Ee]nter*", WAITS_LOCK},
    {"*pthread_mutex_*lock*", WAITS_MUTEX},
    {"*pthread_rwlock_*lock*", WAITS_RWLOCK},
    {"*pthread_*join*", WAITS_JOIN},
    {"*pthread_cond_*wait*", WAITS_CONDITION},
    {"*[Cc]ondvar*wait*", WAITS_CONDITION},
    {"*sem_*wait*", WAITS_SEMAPHORE},
    {"*pthread_barrier_wait", WAITS_BARRIER},
    {"*pthread_once*", WAITS_ONCE},
    {"__cxa_guard_acquire", WAITS_ONCE},
    {"*Mutex*::lock*", WAITS_LOCK},
    {"*RwLock*::*_contended", WAITS_LOCK},
    {"*lll_lock_wait*", WAITS_LOCK},
    {"__lockfile", WAITS_STDIO_LOCK},
    {"runtime.lock2", WAITS_LOCK},
};

static enum wait_kind kind_by_frames(const struct profile *profile, stack_id stack)
{
    size_t best = ARRAY_LEN(signs);
    for (bool is_inside = true; stack && is_inside; stack = profile_parent(profile, stack)) {
        const struct frame *frame = profile_leaf(profile, stack);
        // A stripped program's own copy of libc, or of an interpreter, has no names to go by.
        is_inside = frame->kind == FRAME_UNNAMED || frame_is_plumbing(frame);
        for (size_t i = 0; i < best; i++)
            if (fnmatch(signs[i].function, stack_function(profile, stack), 0) == 0)
                best = i;
    }
    return best < ARRAY_LEN(signs) ? signs[best].kind : WAITS_FUTEX;
}

// glibc makes its own futex calls; any other lock only happens to look like one of its.
static bool may_be_glibc(const struct profile *profile, stack_id stack)
{
    if (!stack)
        return true;
    const struct frame *leaf = profile_leaf(profile, stack_real_frame(profile, stack));
    const char *function = profile_text(profile, leaf->name);
    if (strstr(profile_text(profile, profile->modules.data[leaf->module].name), "musl"))
        return false;
    return leaf->kind != FRAME_CODE ||
           (frame_is_plumbing(leaf) && strcmp(function, "syscall") != 0 && !strchr(function, ':') &&
            !text_starts_with(function, "runtime."));
}

void futex_classify(const struct hang *hang, struct hang_thread *thread)
{
    struct wait *wait = &thread->wait;
    bool is_recognised = wait->kind != WAITS_FUTEX;
    if (is_recognised && may_be_glibc(hang->profile, thread->stack))
        return;
    wait->kind = kind_by_frames(hang->profile, thread->stack);
    wait->address = thread->blocked.call.arguments[0];
    wait->holders.len = wait->readers = 0;
    wait->is_certain = wait->owner_is_gone = false;
}

void futex_describe(struct wait *wait, const char *symbol)
{
    const char *noun = wait_traits[wait->kind].noun;
    text_clear(&wait->detail);
    if (wait->kind == WAITS_JOIN)
        text_printf(&wait->detail, "to join%s", wait->holders.len ? "" : " a thread");
    else if (symbol)
        text_printf(&wait->detail, "for %s %s", noun, symbol);
    else
        text_printf(&wait->detail, "for the %s at 0x%" PRIx64, noun, wait->address);
    if (wait->readers)
        text_printf(&wait->detail, " held by %u reader%s", wait->readers, plural(wait->readers));
}
