#include "pmp/watch/deaths.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_pid_fd(pid_t pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    return -1;
#endif
}

void deaths_init(struct deaths *deaths, const pid_list *pids)
{
    *deaths = (struct deaths){.wake_fd = epoll_create1(EPOLL_CLOEXEC)};
    vec_each(pid, pids) {
        struct proc_stat stat = {.name = "process"};
        proc_read_stat(*pid, &stat);
        struct mortal mortal = {{.pid = *pid}, stat.start_ticks, open_pid_fd(*pid)};
        memcpy(mortal.death.name, stat.name, PROC_NAME_SIZE);
        epoll_ctl(deaths->wake_fd, EPOLL_CTL_ADD, mortal.pid_fd,
                  &(struct epoll_event){.events = EPOLLIN | EPOLLONESHOT});
        vec_push(&deaths->living, mortal);
    }
}

void deaths_deinit(struct deaths *deaths)
{
    vec_each(mortal, &deaths->living)
        close_fd(&mortal->pid_fd);
    vec_deinit(&deaths->living);
    close_fd(&deaths->wake_fd);
}

// PIDFD_GET_INFO, which the headers of the build may lack.
static bool ask_kernel(int pid_fd, int *status)
{
    enum { INFO_EXIT = 1 << 3 };
    struct {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t status;
    } info = {.mask = INFO_EXIT};
    bool is_known = ioctl(pid_fd, _IOWR(0xff, 11, info), &info) == 0 && (info.mask & INFO_EXIT);
    *status = info.status;
    return is_known;
}

static bool has_died(struct mortal *mortal)
{
    struct death *death = &mortal->death;
    struct proc_stat stat;
    bool is_read = proc_read_stat(death->pid, &stat);
    if (!is_read && !proc_errno_is_gone())
        return false;
    if (!is_read || stat.start_ticks != mortal->start_ticks) {
        death->is_known = ask_kernel(mortal->pid_fd, &death->status);
        return true;
    }
    memcpy(death->name, stat.name, PROC_NAME_SIZE);
    death->status = stat.exit_status;
    // Without the right to see it, the status reads as 0.
    death->is_known = stat.exit_status || !stat.is_dying;
    return proc_stat_has_exited(&stat);
}

bool deaths_take(struct deaths *deaths, struct death *death)
{
    epoll_wait(deaths->wake_fd, &(struct epoll_event){0}, 1, 0);
    vec_each(mortal, &deaths->living) {
        if (!has_died(mortal))
            continue;
        *death = mortal->death;
        close_fd(&mortal->pid_fd);
        *mortal = deaths->living.data[--deaths->living.len];
        return true;
    }
    return false;
}
