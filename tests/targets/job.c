// job [KIND]: a command for a terminal. It answers each line that it reads, and obeys these:
//   stop, suspend, suspend-group   stops itself with SIGSTOP or SIGTSTP, or its group with SIGTSTP
//   work                           spins until it has been sampled
//   exit                           exits with 7
// KIND says how it takes Ctrl-Z: "ignores", or "tidies" up first, for which it needs one more line.
// With "leads" it makes a process group of its own, and takes the terminal as a shell does.
#include "tests/targets/sampled.h"

#include <signal.h>

static void say(const char *text)
{
    if (write(STDOUT_FILENO, text, strlen(text)) <= 0)
        _exit(1);
}

static void dump_threads(int number)
{
    (void)number;
    say("\nthread dump\n");
}

static void tidy_and_stop(int number)
{
    say("\ntidying\n");
    for (char byte = 0; byte != '\n';)
        if (read(STDIN_FILENO, &byte, 1) != 1)
            _exit(1);
    say("tidied\n");
    signal(number, SIG_DFL);
    raise(number);
}

static void take_terminal(void)
{
    signal(SIGTTOU, SIG_IGN);
    CHECK(setpgid(0, 0) == 0 && tcsetpgrp(STDIN_FILENO, getpid()) == 0);
}

FRAME void work(void)
{
    spin_until_sampled();
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    signal(SIGQUIT, dump_threads);
    if (strcmp(kind, "ignores") == 0)
        signal(SIGTSTP, SIG_IGN);
    if (strcmp(kind, "tidies") == 0)
        signal(SIGTSTP, tidy_and_stop);
    if (strcmp(kind, "leads") == 0)
        take_terminal();
    dprintf(STDOUT_FILENO, "started %d under %d\n", getpid(), getppid());
    for (char line[64]; fgets(line, sizeof(line), stdin) && strcmp(line, "exit\n") != 0;) {
        if (strcmp(line, "stop\n") == 0)
            raise(SIGSTOP);
        if (strcmp(line, "suspend\n") == 0)
            raise(SIGTSTP);
        if (strcmp(line, "suspend-group\n") == 0)
            kill(0, SIGTSTP);
        if (strcmp(line, "work\n") == 0)
            work();
        dprintf(STDOUT_FILENO, "did %s", line);
    }
    return 7;
}
