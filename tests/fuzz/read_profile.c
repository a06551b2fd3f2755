// Gives the bytes to the reader that recognises them and to one other, as --from would, and
// whatever they accept to the merger, the writers and the reports.
#include "collapse/analysis/label.h"
#include "collapse/analysis/merge.h"
#include "collapse/format/load.h"
#include "collapse/report/report.h"
#include "tests/fuzz/as_file.h"

static struct profile *read_as(const struct format *format, const void *data, size_t size)
{
    CLEANUP(input_destroy_at_exit) struct input *input = as_input(data, size);
    struct profile *profile = NULL;
    struct read_options options = {.format = format, .wants_times = true};
    error_destroy(profile_load(input, "-", options, NULL, &profile));
    return profile;
}

static const struct format *any_reader(size_t choice)
{
    CLEANUP(vec_deinit) VEC(const struct format *) readers = {0};
    for (const struct format *format = formats; format->name; format++)
        if (format->read)
            vec_push(&readers, format);
    return readers.len ? readers.data[choice % readers.len] : NULL;
}

static void use(const struct profile *profile, size_t choice)
{
    static const char *const writers[] = {"folded", "firefox", "speedscope", "pprof"};
    CLEANUP(free_ptr) char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct report_style style = {.out = out, .columns = 60, .limit = -1};
    report_functions(profile, LABEL_THREAD, style);
    report_tree(profile, choice % 8 < 4, style);
    error_destroy(format_by_name(writers[choice % 4])->write(profile, out, NULL));
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(merger_deinit) struct merger merger = {0};
    const struct format *readers[] = {NULL, any_reader(size)};
    for (size_t i = 0; i < ARRAY_LEN(readers); i++) {
        struct profile *profile = read_as(readers[i], data, size);
        if (profile)
            error_destroy(merger_add(&merger, profile, "input", NULL));
    }
    if (merger.count) {
        CLEANUP(profile_destroy_at_exit) struct profile *sum = merger_finish(&merger);
        use(sum, size);
    }
    return 0;
}
