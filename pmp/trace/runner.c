#include "pmp/trace/runner.h"

#include "collapse/base/text.h"
#include "collapse/base/vec.h"
#include "pmp/trace/runner_process.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct runner {
    struct runner_config config;
    int socket_fd;
    bool is_closed, has_ended;
    VEC(char *) paths; // that are handed over and not yet done with
};

struct error *runner_create(struct runner_config config, struct runner **out)
{
    *out = NULL;
    if (!config.on_file && !config.health_check)
        return NULL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("cannot prepare to run commands");
    CLEANUP(close_fd) int far_end = ends[1];
    pid_t pid = fork();
    if (pid <= 0)
        close_fd(&ends[0]);
    if (pid < 0)
        return error_errno("cannot prepare to run commands");
    if (pid == 0)
        runner_process_serve(config, far_end);
    *out = mem_zeroed(1, sizeof(**out));
    **out = (struct runner){config, .socket_fd = ends[0]};
    return NULL;
}

void runner_destroy(struct runner *runner)
{
    if (!runner)
        return;
    close_fd(&runner->socket_fd);
    vec_each(path, &runner->paths)
        free(*path);
    vec_deinit(&runner->paths);
    free(runner);
}

static bool ask(struct runner *runner, const struct runner_message *request)
{
    return send(runner->socket_fd, request, sizeof(*request), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void runner_start_checks(struct runner *runner)
{
    if (runner && runner->config.health_check)
        ask(runner, &(struct runner_message){.subject = ABOUT_HEALTH});
}

void runner_hand_over(struct runner *runner, const char *path, const char *event,
                      struct notes *notes)
{
    if (!runner || !runner->config.on_file)
        return;
    struct runner_message request = {.subject = ABOUT_FILE};
    snprintf(request.path, sizeof(request.path), "%s", path);
    size_t len = strnlen(event, sizeof(request.event) - 1);
    while (len && (event[len] & 0xc0) == 0x80)
        len--;
    memcpy(request.event, event, len);
    if (ask(runner, &request))
        vec_push(&runner->paths, mem_strdup(path));
    else
        notes_add(notes, "--exec was not run for %s: %m", path);
}

static char **find_path(const struct runner *runner, const char *path)
{
    vec_each(each, &runner->paths)
        if (strcmp(*each, path) == 0)
            return each;
    return NULL;
}

bool runner_needs_file(const struct runner *runner, const char *path)
{
    return runner && !runner->has_ended && find_path(runner, path);
}

static void end_file(struct runner *runner, const struct runner_message *reply, struct notes *notes)
{
    char **path = find_path(runner, reply->path);
    if (path) {
        free(*path);
        *path = runner->paths.data[--runner->paths.len];
    }
    CLEANUP(free_ptr) char *outcome = wait_status_words(reply->outcome.status);
    if (reply->is_dropped || reply->outcome.status)
        notes_add(notes, "--exec %s for %s",
                  reply->is_dropped ? "has too many runs under way, and was not run" : outcome,
                  reply->path);
}

char *wait_status_words(int status)
{
    if (WIFEXITED(status))
        return mem_printf("exited with status %d", WEXITSTATUS(status));
    return mem_printf("died of signal %d (%s)%s", WTERMSIG(status), strsignal(WTERMSIG(status)),
                      WCOREDUMP(status) ? " and dumped core" : "");
}

bool runner_poll(struct runner *runner, struct notes *notes, struct health_failure *failure)
{
    struct runner_message reply;
    while (runner && !runner->has_ended) {
        ssize_t size = recv(runner->socket_fd, &reply, sizeof(reply), MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return false;
        runner->has_ended = size <= 0;
        if (runner->has_ended)
            break;
        if (reply.subject == ABOUT_HEALTH) {
            *failure = reply.outcome;
            return true;
        }
        end_file(runner, &reply, notes);
    }
    if (runner && !runner->is_closed)
        notes_add(notes, "pmp-runner has been killed, so --exec and --when are not run any more");
    return false;
}

bool runner_finish(struct runner *runner, int timeout_ms, struct notes *notes)
{
    if (!runner)
        return true;
    runner->is_closed = true;
    shutdown(runner->socket_fd, SHUT_WR);
    poll(&(struct pollfd){runner->socket_fd, POLLIN, 0}, 1, timeout_ms);
    for (struct health_failure unused; runner_poll(runner, notes, &unused);)
        continue;
    return runner->has_ended;
}
