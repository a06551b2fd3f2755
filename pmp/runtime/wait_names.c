#include "pmp/runtime/wait_names.h"

#include "pmp/arch/syscall.h"
#include "pmp/runtime/waits.h"

#include <string.h>

struct words {
    const char *noun;
    enum awaited_kind kind;
};

static enum awaited_kind kind_of_use(enum futex_use use)
{
    return futex_use_is_lock(use)                  ? AWAITS_LOCK
           : use == USE_JOIN || use == USE_BARRIER ? AWAITS_OTHER
                                                   : AWAITS_INPUT;
}

static bool has_language(const struct profile *profile, stack_id stack)
{
    while (stack && !profile_leaf(profile, stack)->is_language)
        stack = profile_parent(profile, stack);
    return stack;
}

// The sampler's noun comes from the lock's layout, which the stack may belie.
static struct words name_futex(const struct profile *profile, stack_id stack,
                               struct awaited *awaited)
{
    enum futex_use by_layout = futex_use_by_noun(profile_text(profile, awaited->noun));
    struct futex_reading reading = runtimes_read_futex(profile, stack);
    if (runtimes_believe_layout(profile, stack, by_layout, reading))
        return (struct words){futex_use_noun(by_layout), kind_of_use(by_layout)};
    awaited->holder_pid = awaited->holder_tid = awaited->holder_name = 0;
    if (reading.use != USE_NAMED_LOCK)
        return (struct words){futex_use_noun(reading.use), kind_of_use(reading.use)};
    // Queues are made of such locks too, and only the language's frames tell them apart.
    return (struct words){reading.runtime->waits.named_lock.noun,
                          has_language(profile, stack) ? AWAITS_LOCK : AWAITS_INPUT};
}

static struct words name_call(long number, const char *name)
{
    switch (syscall_kind(number)) {
    case SYSCALL_POLLS:
    case SYSCALL_SELECTS:
    case SYSCALL_EPOLLS:
        return (struct words){"events", AWAITS_EVENTS};
    case SYSCALL_READS:
        return (struct words){"input", AWAITS_INPUT};
    case SYSCALL_ACCEPTS:
        return (struct words){"connection", AWAITS_INPUT};
    case SYSCALL_SLEEPS:
        return (struct words){"sleep", AWAITS_TIME};
    case SYSCALL_AWAITS_SIGNAL:
        return (struct words){"signal", AWAITS_INPUT};
    case SYSCALL_AWAITS_CHILD:
        return (struct words){"child", AWAITS_OTHER};
    case SYSCALL_AWAITS_SEMAPHORE:
        return (struct words){"semaphore", AWAITS_INPUT};
    default:
        break;
    }
    if (patterns_match(PATTERNS("io_uring_enter", "io_*getevents"), name))
        return (struct words){"events", AWAITS_EVENTS};
    bool is_input = patterns_match(PATTERNS("msgrcv", "mq_timedreceive", "futex_waitv"), name);
    return (struct words){name, is_input ? AWAITS_INPUT : AWAITS_OTHER};
}

// NULL outside a system call. For a task it is the runtime's word.
static char *call_name(const struct profile *profile, stack_id wait)
{
    while (profile_parent(profile, wait))
        wait = profile_parent(profile, wait);
    const char *name = profile_text(profile, profile_leaf(profile, wait)->name);
    return profile_leaf(profile, wait)->kind == FRAME_SYSCALL && strlen(name) > 2
               ? mem_copy(name + 1, strlen(name) - 2)
               : NULL;
}

static awaited_id name_wait(struct profile *profile, const struct run *run)
{
    struct awaited awaited = *run_awaited(profile, run);
    CLEANUP(free_ptr) char *call = call_name(profile, run->wait);
    if (!call)
        return 0;
    long number = profile_has_tasks(profile) ? -1 : syscall_number(call);
    bool is_futex = syscall_kind(number) == SYSCALL_FUTEX;
    struct words words =
        is_futex ? name_futex(profile, run->stack, &awaited) : name_call(number, call);
    awaited.noun = awaited.noun && !is_futex ? awaited.noun : profile_string(profile, words.noun);
    awaited.kind = words.kind;
    if (is_futex && words.kind != AWAITS_LOCK)
        awaited.address = awaited.object = 0;
    return profile_awaited(profile, awaited);
}

void profile_name_waits(struct profile *profile)
{
    CLEANUP(int_map_deinit) struct int_map named = {0};
    vec_each(thread, &profile->threads) {
        bool is_first = thread->key.kind == THREAD_OF_KERNEL;
        vec_each(run, &thread->runs) {
            if (!profile->info.has_waits ||
                (run->state != STATE_SLEEPING && run->state != STATE_DISK))
                continue;
            if (is_first)
                thread->keeps_house = runtimes_keep_house(profile, run->stack,
                                                          profile_text(profile, thread->key.name));
            is_first = false;
            if (run_awaited(profile, run)->kind != AWAITS_UNCHECKED)
                continue;
            uint64_t key = hash_u64((uint64_t)run->stack << 32 | run->wait) + run->awaited;
            if (!int_map_get(&named, key))
                int_map_set(&named, key, name_wait(profile, run) + 1);
            run->awaited = int_map_get(&named, key) - 1;
        }
    }
}
