#include "pmp/cli/browser.h"

#include "collapse/base/clock.h"
#include "collapse/base/text.h"
#include "collapse/base/vec.h"
#include "pmp/cli/print.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// A launcher that finds no browser fails at once. One that still runs after this long has one.
#define LAUNCH_PATIENCE_NS (500 * NS_PER_MS)

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static bool is_borrowed_root(void)
{
    return geteuid() == 0 && (getuid() != 0 || is_set("SUDO_UID") || is_set("SUDO_USER") ||
                              is_set("DOAS_USER") || is_set("PKEXEC_UID"));
}

// The browser gets a session of its own and none of pmp's streams: it must outlive the terminal,
// and must not hold open a pipe that someone reads to its end. Returns an errno.
static int spawn_detached(char *const *argv, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int code = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static struct error *launch(char *const *argv)
{
    pid_t pid;
    errno = spawn_detached(argv, &pid);
    if (errno)
        return error_errno("cannot run %s", argv[0]);
    int status = 0;
    struct timespec pause = timespec_from_ns(5 * NS_PER_MS);
    int64_t deadline_ns = clock_now_ns() + LAUNCH_PATIENCE_NS;
    while (waitpid(pid, &status, WNOHANG) == 0 && clock_now_ns() < deadline_ns)
        nanosleep(&pause, NULL);
    if (WIFSIGNALED(status))
        return error_new("%s ended with signal %d", argv[0], WTERMSIG(status));
    return status ? error_new("%s ended with status %d", argv[0], WEXITSTATUS(status)) : NULL;
}

// Splits `command` at blanks, and gives it the path in place of %s or else at the end. No shell
// sees either.
static struct error *launch_command(char *command, const char *path)
{
    CLEANUP(vec_deinit) VEC(char *) argv = {0};
    bool has_path = false;
    for (char *word; (word = strtok_r(command, " \t", &command));) {
        const char *mark = strstr(word, "%s");
        has_path |= mark != NULL;
        vec_push(&argv, mark ? mem_printf("%.*s%s%s", (int)(mark - word), word, path, mark + 2)
                             : mem_strdup(word));
    }
    if (!argv.len)
        return error_new("BROWSER names no program");
    if (!has_path)
        vec_push(&argv, mem_strdup(path));
    vec_push(&argv, NULL);
    struct error *err = launch(argv.data);
    vec_each(word, &argv)
        free(*word);
    return err;
}

static struct error *show(const char *path)
{
    if (is_borrowed_root())
        return error_new("under sudo the browser would run as root");
    // BROWSER is obeyed without a display too: remote editors set it to reach the user's desktop.
    CLEANUP(free_ptr) char *commands = mem_strdup(is_set("BROWSER") ? getenv("BROWSER") : "");
    if (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) {
        char *longer = mem_printf("%s:xdg-open", commands);
        free(commands);
        commands = longer;
    }
    struct error *first = NULL;
    for (char *command, *rest = commands; (command = strtok_r(rest, ":", &rest));) {
        struct error *err = launch_command(command, path);
        if (!err) {
            error_destroy(first);
            return NULL;
        }
        if (first)
            error_destroy(err);
        else
            first = err;
    }
    return first ?: error_new("there is no display here");
}

void browser_open(const char *path)
{
    // A full path cannot pass for an option or a URL, and can be pasted anywhere.
    CLEANUP(free_ptr) char *full_path = realpath(path, NULL);
    CLEANUP(error_destroy_at_exit)
    struct error *err = full_path ? show(full_path) : error_errno("cannot find it again");
    if (err)
        print_message("wrote %s; open it in a browser (%s)", full_path ?: path, err->message);
    else
        print_message("wrote %s; opening it in your browser", full_path);
}
