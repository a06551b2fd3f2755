#include "pmp/cli/help.h"

#include <string.h>

// A 24-line terminal also has to hold the next prompt.
enum { MOST_LINES = 23, MOST_COLUMNS = 80 };

// When a command's help is too long, these are folded into bare lists, the last one first.
static const struct group {
    const char *title;
    const char *names[16];
} groups[] = {
    {"Filters:", {"state", "thread", "tid", "time", "focus", "ignore", "hide", "frames"}},
    {"Labels:", {"show", "show-thread", "show-state"}},
    {"Also:",
     {"interval", "stop-all", "over", "no-children", "max-depth", "stats", "from", "exe", "sysroot",
      "debug-dir", "no-commands", "quiet", "help", "version"}},
};

void help_overview(const struct command *const *commands)
{
    fputs("  pmp -p PID -d 30 > out.folded        record for flamegraph.pl or speedscope\n"
          "  pmp -o run.html -- ./server --flag   start a command; get a page to explore\n"
          "  pmp dump -p PID                      find out why a process hangs\n"
          "  pmp watch -p PID                     catch a stall that comes and goes\n"
          "  pmp top -p PID                       watch its hottest functions live\n"
          "\n"
          "pmp samples the stacks of every thread of a live process, running or blocked.\n"
          "\n"
          "Commands:\n",
          stdout);
    for (; *commands; commands++)
        printf("  %-10s %s\n", (*commands)->name, (*commands)->summary);
    fputs("\n"
          "Without a command, pmp records. Most used there: -p PID, -d TIME, -F HZ,\n"
          "-o FILE, --open, --state cpu, -t. For more: pmp COMMAND --help, or man pmp.\n",
          stdout);
}

// An index into `groups`, or -1.
static int group_of(const struct option_row *row)
{
    for (size_t i = 0; i < ARRAY_LEN(groups); i++)
        for (const char *const *name = groups[i].names; *name; name++)
            if (strcmp(*name, row->name) == 0)
                return (int)i;
    return -1;
}

static void put_in_full(struct text *help, const struct option_row *row)
{
    char letter[] = {'-', row->letter, ',', '\0'};
    CLEANUP(free_ptr) char *spelling = mem_printf("--%s %s", row->name, row->argument ?: "");
    text_printf(help, "  %3s %-17s %s\n", row->letter ? letter : "", spelling, row->help);
}

// Without a description, a list's choices say more than its name.
static void spell_briefly(const struct option_row *row, struct text *spelling)
{
    if (row->letter)
        text_printf(spelling, "-%c, ", row->letter);
    text_printf(spelling, "--%s%s", row->name, row->argument ? " " : "");
    if (row->argument && strcmp(row->argument, "LIST") == 0)
        option_choices(row, spelling);
    if (text_ends_with(spelling->data, " "))
        text_printf(spelling, "%s", row->argument);
}

static void put_folded(struct text *help, const struct command *command, int group)
{
    enum { INDENT = 8 };
    size_t column = 0;
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!(row->commands & command->bit) || group_of(row) != group)
            continue;
        CLEANUP(text_deinit) struct text spelling = {0};
        spell_briefly(row, &spelling);
        if (!column || column + 2 + spelling.len > MOST_COLUMNS) {
            text_printf(help, "%s%-*s", column ? "\n" : "", INDENT,
                        column ? "" : groups[group].title);
            column = INDENT;
        }
        // A list that is too long for any line goes on in the next, after a comma.
        const char *rest = spelling.data;
        size_t room = MOST_COLUMNS - INDENT - 2;
        for (const char *comma; strlen(rest) > room && (comma = memrchr(rest, ',', room));
             rest = comma + 1)
            text_printf(help, "  %.*s\n%*s", (int)(comma + 1 - rest), rest, INDENT, "");
        text_printf(help, "  %s", rest);
        column += 2 + strlen(rest);
    }
    text_printf(help, "%s", column ? "\n" : "");
}

// Returns the number of lines.
static int compose(struct text *help, const struct command *command, int first_folded)
{
    text_clear(help);
    // With every group folded, there is no room for a blank line either.
    text_printf(help, "%s%sUsage: pmp %s %s\n", command->examples, first_folded ? "\n" : "",
                command->name, command->usage);
    for (const struct option_row *row = option_rows; row->name; row++)
        if ((row->commands & command->bit) && group_of(row) < first_folded)
            put_in_full(help, row);
    for (int group = first_folded; group < (int)ARRAY_LEN(groups); group++)
        put_folded(help, command, group);
    int lines = 0;
    for (const char *at = help->data; (at = strchr(at, '\n')); at++)
        lines++;
    return lines;
}

void help_command(const struct command *command)
{
    CLEANUP(text_deinit) struct text help = {0};
    int first_folded = ARRAY_LEN(groups);
    while (compose(&help, command, first_folded) > MOST_LINES && first_folded > 0)
        first_folded--;
    fputs(help.data, stdout);
}
