#include "collapse/base/text.h"
#include "pmp/cli/command.h"
#include "pmp/cli/help.h"
#include "pmp/cli/print.h"
#include "pmp/record/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static const struct command *const commands[] = {
    &record_command, &dump_command,     &top_command,  &watch_command, &report_command,
    &lookup_command, &collapse_command, &diff_command, &view_command,  NULL,
};

static struct error *find_command(const char *word, const struct command **command)
{
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(commands[i]->name, word) == 0) {
            *command = commands[i];
            return NULL;
        }
    }
    if (*word && !word[strspn(word, "0123456789")])
        return error_usage("no command '%s'; to record that process: pmp -p %s", word, word);
    return error_usage("no command '%s'; see pmp --help, or to start and record it: pmp -- %s",
                       word, word);
}

static struct error *dispatch(int argc, char **argv, struct notes *notes, int *status)
{
    bool wants_help = argc > 1 && strcmp(argv[1], "help") == 0;
    argc -= wants_help;
    argv += wants_help;
    const struct command *command = &record_command;
    bool is_named = argc > 1 && argv[1][0] != '-';
    if (is_named)
        TRY(find_command(argv[1], &command));

    CLEANUP(options_deinit) struct options options;
    options_init(&options);
    TRY(command_parse(command, argc - is_named, argv + is_named, &options));
    if (options.version)
        puts("pmp " PMP_VERSION);
    else if (!options.help && !wants_help)
        return command->run(&options, notes, status);
    else if (is_named)
        help_command(command);
    else
        help_overview(commands);
    return NULL;
}

// Otherwise a file that pmp opens could become its stdout. A started command finds them closed.
static void reserve_standard_descriptors(void)
{
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_RDONLY | O_CLOEXEC) < 0)
            return;
}

static int run(int argc, char **argv)
{
    CLEANUP(notes_destroy_at_exit) struct notes *notes = notes_create();
    int status = 0;
    CLEANUP(error_destroy_at_exit) struct error *err = dispatch(argc, argv, notes, &status);
    if (!err && fflush(stdout) != 0)
        err = error_errno("cannot write standard output");
    else if (!err && ferror(stdout))
        err = error_new("cannot write standard output");
    print_notes(notes);
    if (!err)
        return status;
    print_message("%s", err->message);
    return err->usage ? EXIT_USAGE : status > 0 ? status : EXIT_FAILED;
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    int status = run(argc, argv);
    if (status >= 0)
        return status;
    signals_die_of(-status);
    return EXIT_SIGNALLED - status;
}
