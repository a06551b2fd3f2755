#include "pmp/hang/examine.h"

#include <sched.h>
#include <sys/syscall.h>

// clang-format off
const struct wait_traits wait_traits[WAIT_KIND_COUNT] = {
    [WAITS_NOT] = {0},
    [WAITS_MUTEX] = {"mutex", "mutex", " held by", .is_lock = true},
    [WAITS_RWLOCK] = {"rwlock", "rwlock", " held for writing by", .is_lock = true},
    [WAITS_STDIO_LOCK] = {"stdio_lock", "stdio lock", " held by", .is_lock = true},
    [WAITS_LOCK] = {"lock", "lock", .is_lock = true},
    [WAITS_PYTHON_LOCK] = {"python_lock", "Python lock", .is_lock = true},
    [WAITS_FILE_LOCK] = {"file_lock", NULL, " held by", .is_lock = true},
    [WAITS_JOIN] = {"join", NULL, "", .is_restful = true},
    [WAITS_CONDITION] = {"condition", .noun = "condition variable"},
    [WAITS_SEMAPHORE] = {"semaphore", .noun = "semaphore"},
    [WAITS_BARRIER] = {"barrier", .noun = "barrier"},
    [WAITS_ONCE] = {"once", "one-time initialisation", .is_lock = true},
    [WAITS_FUTEX] = {"futex", .noun = "futex"},
    [WAITS_PIPE] = {"pipe", NULL, ", whose other end is held by", .is_restful = true},
    [WAITS_FIFO_OPEN] = {"fifo_open", .is_restful = false},
    [WAITS_SOCKET] = {"socket", .is_restful = true},
    [WAITS_ACCEPT] = {"accept", .is_restful = true},
    [WAITS_CONNECT] = {"connect", .is_restful = false},
    [WAITS_FILE] = {"file", .is_restful = true},
    [WAITS_POLL] = {"poll", NULL, ", whose other end is held by", .is_restful = true},
    [WAITS_CHILD] = {"child", NULL, "", .is_restful = true},
    [WAITS_SLEEP] = {"sleep", .is_restful = true},
    [WAITS_SIGNAL] = {"signal", NULL, ", such as SIGCHLD from", .is_restful = true},
    [WAITS_OTHER] = {"other", .is_restful = true},
};
// clang-format on

void wait_deinit(struct wait *wait)
{
    text_deinit(&wait->detail);
    vec_deinit(&wait->holders);
    *wait = (struct wait){0};
}

static void set_wait(struct wait *wait, enum wait_kind kind, const char *detail)
{
    wait->kind = kind;
    text_printf(&wait->detail, "%s", detail);
}

static void make_clean(struct text *text)
{
    CLEANUP(text_deinit) struct text raw = *text;
    *text = (struct text){0};
    text_append_clean(text, text_str(&raw), raw.len);
}

static bool is_vfork(const struct hang_thread *thread)
{
    const struct syscall *call = &thread->blocked.call;
    uint64_t flags = call->number == SYS_clone ? call->arguments[0] : 0;
    if (call->number == SYS_clone3)
        thread_read(thread, call->arguments[0], &flags, sizeof(flags));
    return call->number == SYS_vfork || (flags & CLONE_VFORK);
}

void wait_read(struct hang *hang, const struct hang_thread *thread, struct wait *wait)
{
    const struct syscall *call = &thread->blocked.call;
    if (thread->blocked.is_running || (call->number < 0 && thread->state == STATE_STOPPED))
        return;
    timeout_read(thread, wait);
    switch (call->number) {
    case SYS_futex:
        wait->kind = WAITS_FUTEX;
        wait->address = call->arguments[0];
        glibc_lock_read(hang, thread, wait);
        return futex_describe(wait, NULL);
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return set_wait(wait, WAITS_SLEEP, "for a sleep to end");
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return set_wait(wait, WAITS_SIGNAL, "for a signal");
    case SYS_wait4:
    case SYS_waitid:
        return set_wait(wait, WAITS_CHILD, "for a child");
    case SYS_semop:
    case SYS_semtimedop:
        wait->kind = WAITS_SEMAPHORE;
        return text_printf(&wait->detail, "for System V semaphore set %d", (int)call->arguments[0]);
    case -1:
        return set_wait(wait, WAITS_OTHER,
                        thread->process->is_frozen
                            ? "to be thawed"
                            : "in the kernel, outside any system call (as in a page fault)");
    default:
        break;
    }
    if (is_vfork(thread))
        return set_wait(wait, WAITS_CHILD, "for a child");
    if (descriptor_read_wait(hang, thread, wait))
        return make_clean(&wait->detail);
    wait->kind = WAITS_OTHER;
    if (syscall_name(call->number))
        text_printf(&wait->detail, "in %s", syscall_name(call->number));
    else
        text_printf(&wait->detail, "in system call %ld", call->number);
}

void wait_forget_memory(const struct hang_thread *thread, struct wait *wait)
{
    wait->timeout_s = -1;
    wait->holders.len = 0;
    wait->is_certain = wait->owner_is_gone = false;
    if (wait->is_from_memory) {
        text_clear(&wait->detail);
        text_printf(&wait->detail, "in %s", syscall_name(thread->blocked.call.number));
    }
    if (wait->kind == WAITS_JOIN)
        futex_describe(wait, NULL);
    wait->is_over = true;
}

void wait_find_holders(struct hang *hang, const struct hang_thread *thread, struct wait *wait)
{
    const struct hang_process *process = thread->process;
    // That is how most shells, and timeout(1), wait for a child.
    bool awaits_sigchld = thread->blocked.call.number == SYS_rt_sigsuspend &&
                          process->catches_child && process->thread_count == 1;
    if (wait->is_over)
        return;
    if (wait->kind == WAITS_PIPE || wait->kind == WAITS_POLL)
        peers_of_pipes(hang, thread, wait);
    else if (wait->kind == WAITS_FILE_LOCK)
        peers_of_file_lock(hang, thread, wait);
    else if (wait->kind == WAITS_CHILD || awaits_sigchld)
        peers_of_parent(hang, thread, wait);
}
