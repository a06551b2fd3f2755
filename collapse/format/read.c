#include "collapse/format/read.h"

#include "collapse/format/reading.h"

enum { ENOUGH_VOTES = 200 };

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

const char *read_display_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static struct error *refuse_known_strangers(struct bytes head)
{
    static const struct {
        const char *start, *advice;
    } strangers[] = {
        {"PERFILE2", "this is perf's binary data; read the output of `perf script` instead"},
        {"\177ELF", "this is a program or a core file, not a profile"},
        {"\xdc\xdfJSLB", "this is a binary (JSLB) Firefox profile; save it as JSON instead"},
        {"<!DOCTYPE", "this is a page, which pmp cannot read back; record to a .json file too"},
        {"<!doctype", "this is a page, which pmp cannot read back; record to a .json file too"},
        {"<?xml", "this is a picture or other XML, which pmp cannot read"},
        {"<svg", "this is a picture, which pmp cannot read back"},
        {"\x28\xb5\x2f\xfd", "this is compressed with zstd; pipe it through zstdcat"},
        {"\3757zXZ", "this is compressed with xz; pipe it through xzcat"},
        {"BZh91AY", "this is compressed with bzip2; pipe it through bzcat"},
        {"PK\3\4", "this is a zip archive; unpack it first"},
    };
    for (size_t i = 0; i < ARRAY_LEN(strangers); i++)
        if (text_starts_with((const char *)head.data, strangers[i].start))
            return error_new("%s", strangers[i].advice);
    return NULL;
}

static bool looks_like_json(const char *text)
{
    static const char space[] = " \t\r\n";
    text += strspn(text, space);
    if (*text != '{' && *text != '[')
        return false;
    char next = text[1 + strspn(text + 1, space)];
    return next == '"' || next == (*text == '{' ? '}' : '{') || !next;
}

static struct error *recognise_json(struct reading *reading, const struct format **found)
{
    struct json root;
    TRY(reading_json(reading, &root));
    for (*found = formats; (*found)->name; ++*found)
        if ((*found)->json_key && json_get(root, (*found)->json_key).at)
            return NULL;
    return json_error(root, "this JSON is neither a Firefox Profiler nor a speedscope profile");
}

struct ballot {
    size_t *votes; // by row of the table
    size_t json_line;
};

static bool vote(struct line *line, void *context)
{
    struct ballot *ballot = context;
    line_remove_styling(line);
    if (!ballot->json_line && line->text[0] == '{' && looks_like_json(line->text))
        ballot->json_line = line->number;
    size_t *count = ballot->votes;
    for (const struct format *format = formats; format->name; format++, count++)
        if (format->owns_line && format->owns_line(line) && ++*count > ENOUGH_VOTES)
            return false;
    return true;
}

static struct error *recognise_text(struct input *input, const struct format **found)
{
    size_t rows = 0, most = 0;
    while (formats[rows].name)
        rows++;
    CLEANUP(free_ptr) size_t *votes = mem_zeroed(rows, sizeof(*votes));
    struct ballot ballot = {.votes = votes};
    input_preview(input, vote, &ballot);
    // Stacks of one frame look like any text, and so does a profile with no samples.
    *found = format_by_name("folded");
    for (size_t i = 0; i < rows; i++) {
        if (votes[i] > most) {
            most = votes[i];
            *found = &formats[i];
        }
    }
    if (!most && ballot.json_line)
        return error_new("line %zu: JSON starts here; remove the text around it", ballot.json_line);
    return NULL;
}

static struct error *recognise(struct reading *reading, const struct format **found)
{
    struct bytes head = input_head(reading->input);
    TRY(input_failure(reading->input));
    TRY(refuse_known_strangers(head));
    for (*found = formats; (*found)->name; ++*found)
        if ((*found)->owns_head && (*found)->owns_head(reading))
            return NULL;
    if (looks_like_json((const char *)head.data))
        return recognise_json(reading, found);
    return recognise_text(reading->input, found);
}

static struct error *read_all(struct reading *reading)
{
    const struct format *format = reading->options.format;
    if (!format)
        TRY(recognise(reading, &format));
    struct error *err = format->read(reading), *cause = input_failure(reading->input);
    if (cause)
        error_destroy(err);
    TRY(cause ?: err);
    if (reading->skipped && !reading->understood)
        return error_new("line %zu: this is not %s%s", reading->first_skipped,
                         reading->options.format ? format->name : "a profile that pmp knows",
                         reading->options.format ? " text" : "; --from names a format");
    if (reading->skipped)
        reading_note(reading, "skipped %zu line%s that %s not %s text (the first is line %zu)",
                     reading->skipped, plural(reading->skipped),
                     reading->skipped == 1 ? "is" : "are", format->name, reading->first_skipped);
    return NULL;
}

struct error *profile_read(struct input *input, const char *path, struct read_options options,
                           struct notes *notes, struct profile **out)
{
    CLEANUP(reading_deinit)
    struct reading reading = {.input = input,
                              .path = path,
                              .options = options,
                              .notes = notes,
                              .profile = profile_create()};
    TRY(error_wrap(read_all(&reading), "%s", read_display_name(path)));
    *out = reading.profile;
    reading.profile = NULL;
    return NULL;
}

struct error *profile_read_file(const char *path, struct read_options options, struct notes *notes,
                                struct profile **out)
{
    CLEANUP(input_destroy_at_exit) struct input *input = NULL;
    TRY(error_wrap(input_open(path, &input), "%s", read_display_name(path)));
    return profile_read(input, path, options, notes, out);
}
