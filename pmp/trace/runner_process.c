#include "pmp/trace/runner_process.h"

#include "collapse/base/clock.h"
#include "collapse/base/vec.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// One command that hangs must not hold up the next alert, nor many fill the machine.
enum { MOST_AT_ONCE = 8, MOST_IN_ALL = 64, CANNOT_START = W_EXITCODE(126, 0) };

struct file_job {
    pid_t pid; // 0 while it is queued
    struct runner_message request;
};

struct service {
    struct runner_config config;
    int socket_fd;
    sigset_t blocked_before;
    bool is_closed;
    VEC(struct file_job) jobs; // those under way come first
    struct {
        pid_t pid;
        int64_t started_ns; // 0 until the checks are asked for
        bool is_overdue, is_failing;
    } check;
};

static pid_t start(const struct service *service, const char *command,
                   const struct runner_message *request)
{
    pid_t pid = fork();
    if (pid) {
        if (pid > 0)
            setpgid(pid, pid);
        return pid;
    }
    setpgid(0, 0);
    sigprocmask(SIG_SETMASK, &service->blocked_before, NULL);
    if (request) {
        setenv("PMP_FILE", request->path, true);
        setenv("PMP_EVENT", request->event, true);
    }
    execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(127);
}

static void reply(const struct service *service, const struct runner_message *message)
{
    size_t size = offsetof(struct runner_message, path) + strlen(message->path) + 1;
    send(service->socket_fd, message, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void end_job(struct service *service, struct file_job *job, int status)
{
    job->request.outcome.status = status;
    reply(service, &job->request);
    memmove(job, job + 1, (vec_last(&service->jobs) - job) * sizeof(*job));
    service->jobs.len--;
}

static void start_jobs(struct service *service)
{
    for (size_t i = 0; i < service->jobs.len && i < MOST_AT_ONCE;) {
        struct file_job *job = &service->jobs.data[i];
        job->pid = job->pid ?: start(service, service->config.on_file, &job->request);
        if (job->pid < 0)
            end_job(service, job, CANNOT_START);
        else
            i++;
    }
}

static void fail_check(struct service *service, struct health_failure failure)
{
    failure.took_ns = clock_now_ns() - service->check.started_ns;
    if (!service->check.is_failing)
        reply(service, &(struct runner_message){ABOUT_HEALTH, .outcome = failure});
    service->check.is_failing = true;
}

static void end_check(struct service *service, int status)
{
    service->check.pid = 0;
    if (status)
        fail_check(service, (struct health_failure){.status = status});
    else
        service->check.is_failing &= service->check.is_overdue;
}

// Returns when it must next be called, or -1.
static int64_t attend_to_check(struct service *service)
{
    int64_t now_ns = clock_now_ns(), started_ns = service->check.started_ns;
    int64_t over_ns = service->config.over_ns, longest_ns = MAX(30 * NS_PER_S, 2 * over_ns);
    if (service->check.pid && (service->is_closed || now_ns >= started_ns + longest_ns))
        killpg(service->check.pid, SIGKILL);
    if (!started_ns || service->is_closed)
        return -1;
    if (!service->check.pid && now_ns >= started_ns + NS_PER_S) {
        service->check.started_ns = started_ns = now_ns;
        service->check.is_overdue = false;
        service->check.pid = start(service, service->config.health_check, NULL);
        if (service->check.pid < 0)
            end_check(service, CANNOT_START);
    }
    if (!service->check.pid)
        return started_ns + NS_PER_S;
    if (now_ns < started_ns + over_ns)
        return started_ns + over_ns;
    service->check.is_overdue = true;
    fail_check(service, (struct health_failure){.is_overdue = true});
    return MAX(started_ns + longest_ns, now_ns + NS_PER_S);
}

static void reap(struct service *service)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == service->check.pid)
            end_check(service, service->is_closed ? 0 : status);
        vec_each(job, &service->jobs) {
            if (job->pid == pid) {
                end_job(service, job, status);
                break;
            }
        }
    }
}

static void take_request(struct service *service)
{
    struct runner_message request;
    if (recv(service->socket_fd, &request, sizeof(request), 0) != sizeof(request)) {
        service->is_closed = true;
    } else if (request.subject == ABOUT_HEALTH) {
        service->check.started_ns = clock_now_ns() - NS_PER_S;
    } else if (service->jobs.len < MOST_IN_ALL) {
        vec_push(&service->jobs, (struct file_job){0, request});
    } else {
        request.is_dropped = true;
        reply(service, &request);
    }
}

// In a session of its own, so that the Ctrl-C that ends a recording spares its last upload.
static int detach(struct service *service)
{
    setsid();
    prctl(PR_SET_NAME, "pmp-runner");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    CLEANUP(close_fd) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    // A signal that is meant for pmp may be sent by name.
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGUSR1);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &taken, &service->blocked_before);
    return signalfd(-1, &taken, SFD_CLOEXEC);
}

void runner_process_serve(struct runner_config config, int socket_fd)
{
    struct service service = {config, .socket_fd = socket_fd};
    int signal_fd = detach(&service);
    for (;;) {
        reap(&service);
        start_jobs(&service);
        int64_t due_ns = attend_to_check(&service);
        if (service.is_closed && !service.jobs.len && !service.check.pid)
            _exit(0);
        struct pollfd sources[] = {{signal_fd, POLLIN, 0},
                                   {service.is_closed ? -1 : socket_fd, POLLIN, 0}};
        struct timespec timeout = timespec_from_ns(due_ns - clock_now_ns());
        ppoll(sources, ARRAY_LEN(sources), due_ns < 0 ? NULL : &timeout, NULL);
        struct signalfd_siginfo unused;
        if (sources[0].revents && read(signal_fd, &unused, sizeof(unused)) < 0)
            _exit(1);
        if (sources[1].revents)
            take_request(&service);
    }
}
