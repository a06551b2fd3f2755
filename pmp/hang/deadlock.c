// Proves deadlocks.
//
// The first look at each thread and lock was made at another instant, so a cycle in it may never
// have existed. The second reads every owner again, and counts only threads that stayed off the
// CPU from before the first of those reads until after the last: for them it is one instant.
#include "collapse/base/clock.h"
#include "pmp/hang/census.h"
#include "pmp/hang/examine.h"

#include <string.h>

// A signal handler may wake a deadlocked thread during a look.
enum { ATTEMPTS = 4 };
static const int64_t between_looks_ns = 50 * NS_PER_MS;

static bool may_wait_for_ever(const struct hang *hang, const struct hang_thread *thread)
{
    vec_each(holder, &thread->wait.holders) {
        const struct hang_thread *other = roster_find(hang, *holder);
        if (!other || !other->is_doomed)
            return false;
    }
    return true;
}

// Leaves `is_doomed` on those whose every holder has it too, and says whether any remain.
static bool narrow(struct hang *hang)
{
    bool has_changed = true, any_remain = false;
    while (has_changed) {
        has_changed = any_remain = false;
        vec_each(thread, &hang->threads) {
            if (!(*thread)->is_doomed)
                continue;
            (*thread)->is_doomed = may_wait_for_ever(hang, *thread);
            has_changed |= !(*thread)->is_doomed;
            any_remain = true;
        }
    }
    return any_remain;
}

struct look {
    struct hang_thread *thread;
    char schedstat[128];
    uint64_t switches;
    bool is_same;
};

// Both are read, since some kernels lack schedstat.
static struct look begin_look(struct hang_thread *thread)
{
    struct look look = {.thread = thread};
    char status[PROC_STATUS_SIZE];
    pid_t pid = thread->process->pid;
    proc_read(look.schedstat, sizeof(look.schedstat), "/proc/%d/task/%d/schedstat", pid,
              thread->tid);
    proc_read(status, sizeof(status), "/proc/%d/task/%d/status", pid, thread->tid);
    look.switches = strtoull(proc_field(status, "voluntary_ctxt_switches"), NULL, 10);
    struct proc_syscall now;
    const struct proc_syscall *first = &thread->blocked;
    look.is_same = roster_read_call(thread, &now) && now.pc == first->pc && now.sp == first->sp &&
                   memcmp(&now.call, &first->call, sizeof(now.call)) == 0;
    return look;
}

static bool has_same_holders(struct hang *hang, const struct hang_thread *thread)
{
    CLEANUP(wait_deinit) struct wait again = {0};
    const struct wait *first = &thread->wait;
    wait_read(hang, thread, &again);
    wait_find_holders(hang, thread, &again);
    return again.is_certain && again.kind == first->kind && again.gone_owner == first->gone_owner &&
           again.holders.len == first->holders.len &&
           (!again.holders.len || memcmp(again.holders.data, first->holders.data,
                                         again.holders.len * sizeof(struct holder)) == 0);
}

static void forget_what_may_change(struct hang *hang)
{
    census_destroy(hang->census);
    hang->census = mem_zeroed(1, sizeof(*hang->census));
    vec_each(process, &hang->processes)
        int_map_deinit(&(*process)->tid_by_inner);
}

// By tid: those whose wait and holders were the same again, and those proven to be stuck together.
struct findings {
    struct int_map repeated, confirmed;
};

static void look_again(struct hang *hang, const hang_thread_list *suspects, struct findings *found)
{
    CLEANUP(vec_deinit) VEC(struct look) looks = {0};
    vec_each(thread, suspects)
        vec_push(&looks, begin_look(*thread));
    forget_what_may_change(hang);
    vec_each(look, &looks) {
        look->is_same = look->is_same && has_same_holders(hang, look->thread);
        if (look->is_same)
            int_map_set(&found->repeated, look->thread->tid, true);
    }
    vec_each(look, &looks) {
        struct look after = begin_look(look->thread);
        look->thread->is_doomed =
            int_map_get(&found->confirmed, look->thread->tid) ||
            (look->is_same && after.is_same && after.switches == look->switches &&
             strcmp(after.schedstat, look->schedstat) == 0);
    }
    narrow(hang);
    vec_each(thread, suspects)
        if ((*thread)->is_doomed)
            int_map_set(&found->confirmed, (*thread)->tid, true);
}

// Of several holders, one that is not the thread itself tells more.
static struct hang_thread *next_in_chain(const struct hang *hang, const struct hang_thread *thread)
{
    struct hang_thread *next = NULL;
    vec_each(holder, &thread->wait.holders)
        if (!next || next == thread)
            next = roster_find(hang, *holder);
    return next;
}

static void add_abandoned(struct hang *hang, struct hang_thread *thread)
{
    thread->is_deadlocked = true;
    vec_each(known, &hang->deadlocks) {
        const struct hang_thread *other = known->threads.data[0];
        if (known->is_abandoned && other->process == thread->process &&
            other->wait.address == thread->wait.address) {
            vec_push(&known->threads, thread);
            return;
        }
    }
    vec_push(&hang->deadlocks, (struct deadlock){.is_abandoned = true});
    vec_push(&vec_last(&hang->deadlocks)->threads, thread);
}

static void add_cycle(struct hang *hang, struct hang_thread *member)
{
    struct hang_thread *lowest = member;
    for (struct hang_thread *at = member; !at->is_deadlocked; at = next_in_chain(hang, at)) {
        at->is_deadlocked = true;
        lowest = at->tid < lowest->tid ? at : lowest;
    }
    struct deadlock cycle = {0};
    for (struct hang_thread *at = lowest; at != lowest || !cycle.threads.len;
         at = next_in_chain(hang, at))
        vec_push(&cycle.threads, at);
    vec_push(&hang->deadlocks, cycle);
}

static void collect(struct hang *hang)
{
    CLEANUP(int_map_deinit) struct int_map reached_from = {0};
    vec_each(start, &hang->threads) {
        if (!(*start)->is_doomed)
            continue;
        (*start)->activity = ACTIVITY_BLOCKED;
        if ((*start)->wait.owner_is_gone)
            add_abandoned(hang, *start);
        struct hang_thread *at = *start;
        for (; at && !int_map_get(&reached_from, at->tid); at = next_in_chain(hang, at))
            int_map_set(&reached_from, at->tid, (*start)->tid);
        if (at && int_map_get(&reached_from, at->tid) == (uint64_t)(*start)->tid)
            add_cycle(hang, at);
    }
}

// Plain contention often looks like a cycle, or like a dead owner, and may by chance look the same
// twice. Only what is confirmed is told, and those that wait right behind it.
static void drop_illusions(struct hang *hang, const hang_thread_list *suspects,
                           const struct findings *found)
{
    vec_each(at, suspects) {
        struct hang_thread *thread = *at;
        bool is_behind = int_map_get(&found->repeated, thread->tid) && thread->wait.holders.len &&
                         may_wait_for_ever(hang, thread);
        if (!thread->is_doomed && !is_behind)
            wait_forget_memory(thread, &thread->wait);
    }
    vec_each(thread, suspects)
        (*thread)->is_doomed &= !(*thread)->wait.is_timed;
    narrow(hang);
}

void deadlocks_find(struct hang *hang)
{
    vec_each(thread, &hang->threads)
        (*thread)->is_doomed = (*thread)->wait.is_certain;
    if (!narrow(hang))
        return;
    CLEANUP(vec_deinit) hang_thread_list suspects = {0};
    vec_each(thread, &hang->threads)
        if ((*thread)->is_doomed)
            vec_push(&suspects, *thread);
    struct timespec pause = timespec_from_ns(between_looks_ns);
    nanosleep(&pause, NULL);
    struct findings found = {0};
    for (int i = 0; i < ATTEMPTS && found.confirmed.count < suspects.len; i++)
        look_again(hang, &suspects, &found);
    drop_illusions(hang, &suspects, &found);
    int_map_deinit(&found.repeated);
    int_map_deinit(&found.confirmed);
    collect(hang);
}
