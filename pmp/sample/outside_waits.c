#include "pmp/sample/outside_waits.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

static bool locks_file(const struct syscall *call)
{
    int command = (int)call->arguments[1];
    return syscall_kind(call->number) == SYSCALL_LOCKS_FILE &&
           (!syscall_is(call->number, "fcntl") || command == F_SETLKW || command == F_OFD_SETLKW);
}

static void forget_holder(struct thread_wait *wait)
{
    thread_wait_set_holder(wait, 0, 0, NULL);
    holder_request_drop(wait->request);
    wait->request = NULL;
    wait->next_try_ns = 0;
}

static bool uses_socket(long number)
{
    const char *name = syscall_name(number);
    return text_starts_with(name, "recv") ||
           (text_starts_with(name, "send") && !syscall_is(number, "sendfile"));
}

// The same number may be another file by the next time.
static void read_descriptor(struct sampled_thread *thread)
{
    struct thread_wait *wait = &thread->wait;
    const struct syscall *call = &wait->call.call;
    char path[64], link[PATH_MAX] = "socket:";
    if (!uses_socket(call->number)) {
        snprintf(path, sizeof(path), "%d/fd/%d", thread->files.tid, (int)call->arguments[0]);
        ssize_t len = readlinkat(thread->group->folder.fd, path, link, sizeof(link) - 1);
        link[MAX(len, 0)] = '\0';
    }
    if (!wait->path || strcmp(wait->path, link) != 0) {
        forget_holder(wait);
        free(wait->path);
        wait->path = mem_strdup(link);
        wait->since_ns = thread->group->sampling->now_ns;
    }
    bool is_lock = locks_file(call), is_pipe = text_starts_with(link, "pipe:");
    wait->facts.object = link[0] == '/' ? wait->path : NULL;
    wait->facts.kind = is_lock ? AWAITS_LOCK : AWAITS_UNCHECKED;
    wait->facts.noun = is_lock                             ? "file lock"
                       : is_pipe                           ? "pipe"
                       : link[0] == '/'                    ? "file"
                       : text_starts_with(link, "socket:") ? "socket"
                                                           : NULL;
    // A FIFO shows as a file, and only the search can tell.
    bool may_be_fifo =
        link[0] == '/' && thread->known.state == STATE_SLEEPING && !text_starts_with(link, "/dev/");
    wait->follower = is_lock || is_pipe || may_be_fifo ? FOLLOW_OUTSIDE : FOLLOW_NONE;
    if (is_lock)
        forget_holder(wait);
}

// The commonest case needs no search: a process of one thread that has one child.
static bool find_only_child(struct sampled_thread *thread)
{
    char list[32], *end;
    if (thread->stat.thread_count != 1)
        return false;
    thread_files_read_children(&thread->files, list, sizeof(list));
    pid_t child = (pid_t)strtol(list, &end, 10);
    struct proc_stat stat;
    if (!child || end[strspn(end, " \n")] || !proc_read_stat(child, &stat))
        return false;
    thread_wait_set_holder(&thread->wait, child, 0, stat.name);
    return true;
}

void outside_waits_begin(struct sampled_thread *thread)
{
    struct thread_wait *wait = &thread->wait;
    long number = wait->call.call.number;
    enum syscall_kind kind = syscall_kind(number);
    if (kind == SYSCALL_READS || kind == SYSCALL_WRITES || kind == SYSCALL_USES_DESCRIPTOR ||
        kind == SYSCALL_LOCKS_FILE)
        return read_descriptor(thread);
    bool is_vfork =
        thread->known.state == STATE_DISK &&
        (syscall_is(number, "vfork") || text_starts_with(syscall_name(number) ?: "", "clone"));
    if (kind != SYSCALL_AWAITS_CHILD && !is_vfork && !syscall_is(number, "rt_sigsuspend"))
        return;
    forget_holder(wait);
    wait->since_ns = thread->group->sampling->now_ns;
    bool is_found = kind == SYSCALL_AWAITS_CHILD &&
                    thread->group->sampling->wait_tools.reads_holders && find_only_child(thread);
    wait->follower = is_found ? FOLLOW_NONE : FOLLOW_OUTSIDE;
}

// The longer a wait has lasted, the less likely it is to get another holder.
static void keep_asking(struct sampled_thread *thread)
{
    struct sampling *sampling = thread->group->sampling;
    struct thread_wait *wait = &thread->wait;
    int64_t age_ns = sampling->now_ns - wait->since_ns;
    if (wait->request && holder_request_is_answered(wait->request)) {
        const struct holder_request *answer = wait->request;
        thread_wait_set_holder(wait, answer->holder_pid, answer->holder_tid, answer->holder_name);
        wait->lock_fd = answer->lock_fd;
        wait->next_try_ns = sampling->now_ns + MIN(MAX(age_ns, NS_PER_S), 60 * NS_PER_S);
        holder_request_drop(wait->request);
        wait->request = NULL;
    }
    if (!wait->request && age_ns && sampling->now_ns >= wait->next_try_ns &&
        sampling->wait_tools.search)
        wait->request = holder_search_ask(sampling->wait_tools.search, thread->group->pid,
                                          thread->files.tid, &wait->call);
}

static bool still_has_lock(const struct thread_wait *wait)
{
    char info[512];
    return wait->lock_fd < 0 || (proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d",
                                           wait->facts.holder_pid, wait->lock_fd) &&
                                 *proc_field(info, "lock"));
}

// A lock can pass to another waiter while this one sleeps on.
void outside_waits_follow(struct sampled_thread *thread)
{
    struct thread_wait *wait = &thread->wait;
    keep_asking(thread);
    if (wait->facts.holder_pid && !still_has_lock(wait))
        forget_holder(wait);
}

void outside_waits_follow_owner(struct sampled_thread *thread, pid_t inner_owner)
{
    struct thread_wait *wait = &thread->wait;
    if (inner_owner != wait->sought_owner || wait->facts.holder_pid == thread->group->pid ||
        (!wait->facts.holder_pid && wait->had_holder))
        forget_holder(wait);
    wait->sought_owner = inner_owner;
    keep_asking(thread);
    wait->had_holder = wait->facts.holder_pid;
}
