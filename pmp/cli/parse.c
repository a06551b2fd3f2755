// Applies the option table to a command line.
#include "collapse/base/text.h"
#include "pmp/cli/command.h"

#include <getopt.h>
#include <string.h>

enum { FIRST_LONG_ONLY = 256, OPERAND = 1 };

static int row_code(const struct option_row *row)
{
    return row->letter ? row->letter : FIRST_LONG_ONLY + (int)(row - option_rows);
}

static const struct option_row *row_by_code(int code)
{
    for (const struct option_row *row = option_rows; row->name; row++)
        if (row_code(row) == code)
            return row;
    return NULL;
}

static struct error *refuse(const struct command *command, const char *word)
{
    const struct option_row *row = optopt ? row_by_code(optopt) : NULL;
    if (row)
        return error_usage(row->argument ? "%s needs a value" : "%s takes no value", word);
    char letter[] = {'-', (char)optopt, '\0'};
    return error_usage("unknown option %s; see pmp %s --help", optopt ? letter : word,
                       command->name);
}

static struct error *apply(const struct command *command, const struct option_row *row,
                           struct options *options)
{
    CLEANUP(free_ptr)
    char *spelling = row->letter ? mem_printf("-%c/--%s", row->letter, row->name)
                                 : mem_printf("--%s", row->name);
    if (!(row->commands & command->bit))
        return error_usage("%s is not an option of pmp %s; see pmp %s --help", spelling,
                           command->name, command->name);
    if (row->set)
        return error_wrap(row->set(options, optarg), "%s", spelling);
    *(bool *)((char *)options + row->flag_offset) = true;
    return NULL;
}

struct error *command_parse(const struct command *command, int argc, char **argv,
                            struct options *options)
{
    CLEANUP(vec_deinit) VEC(struct option) longs = {0};
    CLEANUP(text_deinit) struct text letters = {0};
    // A started command's options are its own; elsewhere options may follow file names.
    text_printf(&letters, "%s", command->bit & (FOR_RECORD | FOR_WATCH) ? "+" : "-");
    for (const struct option_row *row = option_rows; row->name; row++) {
        vec_push(&longs, (struct option){row->name, row->argument != NULL, NULL, row_code(row)});
        if (row->letter)
            text_printf(&letters, "%c%s", row->letter, row->argument ? ":" : "");
    }
    vec_push(&longs, (struct option){0});

    opterr = 0;
    for (int code; (code = getopt_long(argc, argv, letters.data, longs.data, NULL)) != -1;) {
        if (code == '?')
            return refuse(command, argv[optind - 1]);
        if (code == OPERAND)
            vec_push(&options->operands, optarg);
        else
            TRY(apply(command, row_by_code(code), options));
    }
    for (int i = optind; i < argc; i++)
        vec_push(&options->operands, argv[i]);
    return NULL;
}
