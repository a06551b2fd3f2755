#include "pmp/hang/as_profile.h"

#include "collapse/profile/copier.h"
#include "pmp/record/unnamed_stacks.h"
#include "pmp/runtime/wait_names.h"
#include "pmp/runtime/waits.h"

#include <inttypes.h>

// As the sampler would have read it; profile_name_waits does the rest.
static struct awaited awaited_of(struct copier *copier, const struct snapshot *snapshot,
                                 const struct wait *wait)
{
    static const enum futex_use uses[WAIT_KIND_COUNT] = {[WAITS_MUTEX] = USE_MUTEX,
                                                         [WAITS_RWLOCK] = USE_RWLOCK,
                                                         [WAITS_STDIO_LOCK] = USE_STDIO_LOCK,
                                                         [WAITS_JOIN] = USE_JOIN};
    struct profile *profile = copier->to;
    struct awaited awaited = {.address = wait->futex.address, .is_inferred = wait->is_inferred};
    if (wait->futex.words || uses[wait->kind]) {
        awaited.kind = wait_is_for_lock(wait) ? AWAITS_LOCK : AWAITS_OTHER;
        awaited.noun =
            profile_string(profile, wait->futex.words ? wait->futex.words->label
                                                      : futex_use_noun(uses[wait->kind]));
    }
    if (wait->futex.variable) {
        CLEANUP(free_ptr)
        char *name = mem_printf(wait->futex.offset ? "%s+0x%" PRIx64 : "%s",
                                snapshot_text(snapshot, wait->futex.variable), wait->futex.offset);
        awaited.object = profile_string(profile, name);
    }
    if (wait->holders.len != 1)
        return awaited;
    struct holder holder = wait->holders.data[0];
    const struct snapshot_thread *thread = snapshot_thread(snapshot, holder.tid);
    const struct snapshot_process *process = snapshot_process(snapshot, holder.pid);
    awaited.holder_pid = holder.pid;
    awaited.holder_tid = holder.tid;
    awaited.holder_name = profile_string(profile, thread    ? thread->name
                                                  : process ? process->name
                                                            : "");
    awaited.holder_stack = thread ? copier_stack(copier, thread->stack) : 0;
    return awaited;
}

static void add_sample(struct copier *copier, const struct snapshot *snapshot,
                       const struct snapshot_thread *thread)
{
    struct profile *profile = copier->to;
    const struct snapshot_process *process = snapshot_process(snapshot, thread->pid);
    struct thread_key key = {thread->tid, thread->pid, THREAD_OF_KERNEL,
                             profile_string(profile, process->name),
                             profile_string(profile, thread->name)};
    struct unnamed_stacks stacks = {.profile = profile};
    struct run run = {
        .weight = 1,
        .stack = thread->stack ? copier_stack(copier, thread->stack)
                               : unnamed_stacks_add(&stacks, &(struct stack){.end = STACK_MISSED}),
        .wait =
            unnamed_stacks_add_wait(&stacks, thread->blocked.call.number, &thread->kernel_frames),
        .state = thread->state,
        .awaited = profile_awaited(profile, awaited_of(copier, snapshot, &thread->wait)),
        .command = profile_string(profile, snapshot_text(snapshot, process->command)),
    };
    profile->info.command = profile->info.command ?: run.command;
    profile_add_run(profile, profile_thread(profile, key), run);
}

struct profile *snapshot_as_profile(const struct snapshot *snapshot)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, snapshot->profile, profile_create());
    struct profile_info *info = &copier.to->info;
    info->start_unix_ns = snapshot->origin.unix_ns;
    info->has_states = info->has_waits = info->has_holders = true;
    vec_each(thread, &snapshot->threads)
        if (thread->is_shown)
            add_sample(&copier, snapshot, thread);
    profile_name_waits(copier.to);
    return copier.to;
}
