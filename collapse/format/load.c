#include "collapse/format/load.h"

#include "collapse/format/recognise.h"

static struct text readable_names(void)
{
    struct text names = {0};
    for (const struct format *format = formats; format->name; format++)
        if (format->read)
            text_printf(&names, "%s%s", names.len ? ", " : "", format->name);
    return names;
}

struct error *read_options_set_format(struct read_options *options, const char *text)
{
    const char *colon = strchrnul(text, ':');
    CLEANUP(free_ptr) char *name = mem_copy(text, colon - text);
    options->format = format_by_name(strcmp(name, "pstack") == 0 ? "gdb" : name);
    options->choice = *colon ? colon + 1 : NULL;
    if (!options->format || !options->format->read) {
        CLEANUP(text_deinit) struct text names = readable_names();
        return error_usage("cannot read '%s'; choose from %s", name, text_str(&names));
    }
    if (options->choice && !options->format->has_choice)
        return error_usage("%s has only one measure, so nothing may follow its name", name);
    return NULL;
}

static struct error *read_all(struct reader *reader)
{
    const struct format *format;
    TRY(recognise_format(reader, &format));
    struct error *err = format->read(reader), *cause = input_failure(reader->input);
    if (cause)
        error_destroy(err);
    TRY(cause ?: err);
    if (reader->skipped && !reader->understood && reader->other_format)
        return error_new("%s", reader->other_format);
    if (reader->skipped && !reader->understood)
        return error_new("line %zu: this is not %s%s", reader->first_skipped,
                         reader->options.format ? format->name : "a profile that pmp knows",
                         reader->options.format ? " text" : "; --from names a format");
    if (reader->skipped)
        reader_note(reader, "skipped %zu line%s that %s not %s text (the first is line %zu)",
                    reader->skipped, plural(reader->skipped), reader->skipped == 1 ? "is" : "are",
                    format->name, reader->first_skipped);
    if (reader->options.whole_format)
        *reader->options.whole_format = reader->skipped || reader->leaves_data_out ? NULL : format;
    return NULL;
}

struct error *profile_load(struct input *input, const char *path, struct read_options options,
                           struct notes *notes, struct profile **out)
{
    CLEANUP(reader_deinit)
    struct reader reader = {.input = input,
                            .path = path,
                            .options = options,
                            .notes = notes,
                            .profile = profile_create()};
    TRY(error_wrap(read_all(&reader), "%s", input_display_name(path)));
    *out = reader.profile;
    reader.profile = NULL;
    return NULL;
}
