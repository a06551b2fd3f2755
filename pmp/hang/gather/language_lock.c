#include "pmp/hang/gather/language_lock.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/lock_owner.h"

struct language_lock language_lock_ask(struct snapshot *snapshot, const struct languages *languages,
                                       const struct target *target, struct lock_question question,
                                       struct wait *wait)
{
    const struct runtime *runtime;
    CLEANUP(peek_deinit) struct peek memory = {0};
    peek_start(&memory, target);
    struct language_lock lock = languages_explain_lock(languages, &memory, question, &runtime);
    if (!lock.words)
        return lock;
    wait->kind = runtime->waits.named_lock.key ? WAITS_RUNTIME_LOCK : WAITS_LOCK;
    wait->object = ON_FUTEX;
    wait->futex.address = lock.addr;
    wait->futex.runtime = snapshot_string(snapshot, runtime->name);
    wait->futex.words = lock.words;
    wait->is_timed &= !lock.ignores_timeout;
    return lock;
}

void language_lock_set_owner(struct language_lock lock, const struct snapshot_thread *thread,
                             struct holder owner, struct wait *wait)
{
    wait->is_interruptible = lock.ends_on_signal && thread->tid == thread->pid;
    if (owner.tid)
        vec_push(&wait->holders, owner);
    wait->is_certain = owner.tid;
    wait->is_inferred = owner.tid && lock.is_inferred;
}

bool language_lock_read(struct snapshot *snapshot, struct proc_cache *cache,
                        const struct snapshot_thread *thread, struct wait *wait)
{
    const struct languages *languages =
        cache->recorder ? recorder_languages(cache->recorder, thread->pid) : NULL;
    char status[PROC_STATUS_SIZE];
    if (!languages || !languages_explain_locks(languages) ||
        !proc_read(status, sizeof(status), "/proc/%d/task/%d/status", thread->pid, thread->tid))
        return false;
    cache->reading = cache->reading ?: (uint64_t)clock_now_ns();
    struct live_target live = guarded_target(thread->pid, thread->tid);
    struct lock_question question = {proc_inner_id(status), thread->blocked.call.arguments[0],
                                     thread->blocked.sp, .reading = cache->reading};
    struct language_lock lock =
        language_lock_ask(snapshot, languages, &live.target, question, wait);
    if (!lock.words)
        return false;
    struct holder owner = lock_owner_in_process(snapshot, cache, thread->pid, lock.inner_owner);
    language_lock_set_owner(lock, thread, owner, wait);
    return true;
}
