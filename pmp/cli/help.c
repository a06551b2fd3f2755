#include "pmp/cli/help.h"

void help_overview(const struct command *const *commands)
{
    fputs("pmp samples the stacks of every thread of a live process, running or blocked.\n"
          "\n"
          "  pmp -p PID -d 30 > out.folded        record for flamegraph.pl or speedscope\n"
          "  pmp -o run.html -- ./server --flag   start a command; get a page to explore\n"
          "  pmp dump -p PID                      find out why a process hangs\n"
          "\n"
          "Commands:\n",
          stdout);
    for (; *commands; commands++)
        printf("  %-10s %s\n", (*commands)->name, (*commands)->summary);
    fputs("\n"
          "Without a command, pmp records. Most used there: -p PID, -d TIME, -F HZ, -o FILE,\n"
          "--open, --state running, -t. For all options: pmp COMMAND --help, or man pmp.\n",
          stdout);
}

void help_command(const struct command *command)
{
    printf("%s\nUsage: pmp %s %s\n", command->examples, command->name, command->usage);
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!(row->commands & command->bit))
            continue;
        char letter[] = {'-', row->letter, ',', '\0'};
        CLEANUP(free_ptr)
        char *spelling = mem_printf("--%s %s", row->name, row->argument ? row->argument : "");
        printf("  %3s %-17s %s\n", row->letter ? letter : "", spelling, row->help);
    }
}
