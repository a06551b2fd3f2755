#include "collapse/format/recognise.h"

enum { ENOUGH_VOTES = 200 };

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

static struct error *recognise_json(struct reader *reader, const struct format **found)
{
    struct json root;
    TRY(reader_json(reader, &root));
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

struct error *recognise_format(struct reader *reader, const struct format **found)
{
    struct bytes head = input_head(reader->input);
    TRY(input_failure(reader->input));
    TRY(refuse_known_strangers(head));
    for (*found = formats; (*found)->name; ++*found)
        if ((*found)->owns_head && (*found)->owns_head(reader))
            return NULL;
    if (looks_like_json((const char *)head.data))
        return recognise_json(reader, found);
    return recognise_text(reader->input, found);
}
