#include "pmp/sample/siblings.h"

static bool is_robust(const struct sibling *one)
{
    return one->is_seen && !one->is_fragile;
}

static void take_off_list(struct sibling *one)
{
    if (one->files)
        LIST_REMOVE(one, link);
    one->files = NULL;
}

void siblings_note_look(struct siblings *all, struct sibling *one)
{
    all->robust += !one->is_seen && !one->is_fragile;
    one->is_seen = true;
}

void siblings_note_wait(struct siblings *all, struct sibling *one, struct thread_files *files,
                        const struct syscall *call)
{
    // A plain read ends so only on a socket with a timeout, which cannot be seen.
    if (syscall_repeat(call->number) == REPEAT_ALWAYS ||
        syscall_kind(call->number) == SYSCALL_WRITES) {
        all->robust -= is_robust(one);
        one->is_fragile = true;
    }
    // A thread can be in restart_syscall already, and get its filter from another thread there.
    if (!one->files && (syscall_continues_in_restart(call) || syscall_is_restart(call->number))) {
        one->files = files;
        LIST_INSERT_HEAD(&all->unchecked, one, link);
    }
}

void siblings_forget(struct siblings *all, struct sibling *one)
{
    all->robust -= is_robust(one);
    take_off_list(one);
}

bool siblings_may_be_fragile(const struct siblings *all, const struct sibling *one,
                             long thread_count)
{
    return all->robust - is_robust(one) < thread_count - 1;
}

bool siblings_have_filter(struct siblings *all)
{
    for (struct sibling *one; !all->has_filter && (one = LIST_FIRST(&all->unchecked));) {
        all->has_filter = thread_files_read_status(one->files, "Seccomp");
        take_off_list(one);
    }
    return all->has_filter;
}
