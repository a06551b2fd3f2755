#include "pmp/cli/command.h"
#include "pmp/cli/inputs.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)status;
    const word_list *files = &options->operands;
    CLEANUP(free_ptr) char *page = inputs_page_name(files->data, files->len);
    CLEANUP(destinations_deinit) destination_list destinations = {0};
    TRY(destinations_init(&destinations, options, page, 0));
    CLEANUP(profile_destroy_at_exit) struct profile *profile = NULL;
    TRY(inputs_read(files->data, files->len, options, &destinations, notes, &profile));
    return destinations_write(&destinations, options, profile, notes);
}

const struct command collapse_command = {
    .name = "collapse",
    .bit = FOR_COLLAPSE,
    .summary = "convert, merge and filter profiles",
    .usage = "[OPTIONS] [FILE...]",
    .examples = "  pmp collapse run.json --state running -t > cpu.folded\n"
                "  pmp collapse host-*.json.gz -o all.pb.gz\n"
                "  perf script | pmp collapse -o perf.html\n",
    .run = run,
};
