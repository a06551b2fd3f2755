#include "pmp/cli/dump_outputs.h"

#include "pmp/cli/print.h"
#include "pmp/hang/report/verdict.h"
#include "pmp/hang/report/write_json.h"
#include "pmp/hang/report/write_text.h"
#include "pmp/hang/saved/saved_dump.h"

#include <unistd.h>

static struct error *check_apart(const dump_output_list *outputs, const struct options *options)
{
    const struct output *last = vec_last(outputs)->output;
    vec_each(path, &options->operands)
        if (output_replaces(last, *path))
            return error_usage("%s is also an input; write to another file", output_name(last));
    vec_each(other, outputs)
        if (other->output != last && outputs_collide(other->output, last))
            return error_usage("%s is named twice", output_name(last));
    if (options->json && output_is_stdout(last))
        return error_usage("--json already writes to standard output");
    return NULL;
}

struct error *dump_outputs_init(dump_output_list *outputs, const struct options *options)
{
    vec_each(path, &options->outputs) {
        struct dump_output added = {.is_saved_dump = path_has_suffix(*path, ".json") ||
                                                     path_has_suffix(*path, ".json.gz")};
        TRY(compression_by_path(*path, &added.gzip));
        TRY(output_create(*path, &added.output));
        vec_push(outputs, added);
        TRY(check_apart(outputs, options));
    }
    return NULL;
}

void dump_outputs_deinit(dump_output_list *outputs)
{
    vec_each(each, outputs)
        output_destroy(each->output);
    vec_deinit(outputs);
}

static struct error *write_saved(FILE *out, const void *context)
{
    const struct judgement *judgement = context;
    CLEANUP(text_deinit) struct text verdict = {0};
    verdict_describe_in_one_line(&verdict, judgement);
    saved_dump_write(judgement->snapshot, text_str(&verdict), out);
    return NULL;
}

static struct error *write_text(FILE *out, const void *judgement)
{
    dump_write_text(judgement, out, 0, false);
    return NULL;
}

struct error *dump_outputs_write(const dump_output_list *outputs, const struct options *options,
                                 const struct judgement *judgement)
{
    struct error *failure = NULL;
    bool is_shown = false;
    vec_each(each, outputs) {
        struct error *err = output_write(each->output, each->gzip,
                                         each->is_saved_dump ? write_saved : write_text, judgement);
        is_shown |= output_is_stdout(each->output);
        if (!err && each->is_saved_dump && !options->quiet)
            print_message("wrote %s; pmp dump %s shows it again", output_name(each->output),
                          output_name(each->output));
        if (failure)
            error_destroy(err);
        failure = failure ?: err;
    }
    int columns = print_columns(STDOUT_FILENO);
    bool has_colour = print_wants_colour(STDOUT_FILENO);
    if (options->json)
        dump_write_json(judgement, stdout);
    else if (!is_shown && (!outputs->len || failure))
        dump_write_text(judgement, stdout, columns, has_colour);
    else if (!is_shown && !options->quiet)
        dump_write_verdict(judgement, stdout, columns, has_colour);
    return failure;
}
