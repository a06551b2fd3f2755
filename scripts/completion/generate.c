// Prints the part of a shell's completion that comes from pmp's command and option tables.
// Usage: generate bash|zsh
#include "pmp/cli/command.h"

#include <string.h>

static const struct command *const commands[] = {
    &record_command, &dump_command,     &top_command,  &watch_command, &report_command,
    &lookup_command, &collapse_command, &diff_command, &view_command,
};

static void put_spellings(const struct option_row *row, const char *between)
{
    if (row->letter)
        printf("-%c%s", row->letter, between);
    printf("--%s", row->name);
}

// The value's name, such as PID, then the words that it is chosen from, if any.
static void put_value(const struct option_row *row)
{
    CLEANUP(text_deinit) struct text choices = {0};
    option_choices(row, &choices);
    printf("%s", row->argument);
    char *rest = choices.data;
    for (const char *word; (word = strsep(&rest, ","));)
        printf(" %s", word);
}

static void put_bash(void)
{
    printf("_pmp_commands() {\n    echo");
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        printf(" %s", commands[i]->name);
    printf("\n}\n\n_pmp_options() {\n    case $1 in\n");
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        printf("    %s) echo", commands[i]->name);
        for (const struct option_row *row = option_rows; row->name; row++)
            if (row->commands & commands[i]->bit)
                printf(" --%s", row->name);
        printf(" ;;\n");
    }
    printf("    esac\n}\n\n_pmp_value_of() {\n    case $1 in\n");
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (!row->argument)
            continue;
        printf("    ");
        put_spellings(row, " | ");
        printf(") echo ");
        put_value(row);
        printf(" ;;\n");
    }
    printf("    esac\n}\n");
}

// Inside single quotes, and inside a specification for _arguments.
static void put_zsh_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            printf("'\\'");
        else if (strchr("[]:\\", *text))
            putchar('\\');
        putchar(*text);
    }
}

static void put_zsh_option(const struct option_row *row)
{
    printf("            '*'");
    if (row->letter)
        printf("{-%c%s,", row->letter, row->argument ? "+" : "");
    printf("--%s%s%s'[", row->name, row->argument ? "=" : "", row->letter ? "}" : "");
    put_zsh_text(row->help);
    putchar(']');
    if (row->argument) {
        printf(":%s:{_pmp_value ", row->argument);
        put_value(row);
        putchar('}');
    }
    printf("'\n");
}

static void put_zsh(void)
{
    printf("_pmp_tables() {\n    subcommands=(\n");
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        printf("        '%s:", commands[i]->name);
        put_zsh_text(commands[i]->summary);
        printf("'\n");
    }
    printf("    )\n    case $1 in\n");
    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        printf("    %s)\n        specs=(\n", commands[i]->name);
        for (const struct option_row *row = option_rows; row->name; row++)
            if (row->commands & commands[i]->bit)
                put_zsh_option(row);
        printf("        ) ;;\n");
    }
    printf("    esac\n}\n");
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "bash") != 0 && strcmp(argv[1], "zsh") != 0)) {
        fputs("usage: generate bash|zsh\n", stderr);
        return EXIT_USAGE;
    }
    (strcmp(argv[1], "bash") == 0 ? put_bash : put_zsh)();
    return fflush(stdout) == 0 ? 0 : EXIT_FAILED;
}
