#include "collapse/format/recognise.h"

#include "collapse/format/other_formats.h"
#include "collapse/format/pasted_line.h"
#include "collapse/format/shape.h"

// Past its head, a text is searched further only while it has shown next to nothing, as a long log
// does that ends in a dump.
enum { ENOUGH_VOTES = 200, FEW_VOTES = 5, MAX_LINES = 1 << 20 };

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
    const char *other = other_format_by_json(root);
    if (other)
        return error_new("%s", other);
    return json_error(root, "this JSON is neither a Firefox Profiler nor a speedscope profile");
}

struct candidate {
    const struct format *format;
    size_t votes, prefixed_votes;
};

struct ballot {
    VEC(struct candidate) candidates;
    size_t lines, bytes; // comments aside
    size_t counted_lines;
    size_t json_line;
    bool has_styling;
    const char *title, *hint; // of a format that pmp does not read
};

static void ballot_deinit(struct ballot *ballot)
{
    vec_deinit(&ballot->candidates);
}

// As in every folded file that pmp writes, whatever its names look like.
static bool is_all_counted(const struct ballot *ballot)
{
    return ballot->lines && ballot->counted_lines == ballot->lines;
}

static bool ends_in_count(const struct line *line)
{
    const char *space = memrchr(line->text, ' ', line->len);
    return space && !line->is_indented && line->text[0] != '#' && shape_is(space, " %d");
}

// Any log has some lines that could be folded stacks.
static bool is_weak(const struct ballot *ballot, const struct candidate *candidate)
{
    return candidate->votes * 2 < ballot->lines && !is_all_counted(ballot) &&
           text_starts_with(candidate->format->name, "folded");
}

static const struct candidate *leader(const struct ballot *ballot)
{
    const struct candidate *firm = NULL, *weak = NULL;
    vec_each(candidate, &ballot->candidates) {
        const struct candidate **best = is_weak(ballot, candidate) ? &weak : &firm;
        if (candidate->votes > (*best ? (*best)->votes : 0))
            *best = candidate;
    }
    return firm ?: weak;
}

static bool is_decided(const struct ballot *ballot)
{
    const struct candidate *best = leader(ballot);
    size_t enough = ballot->bytes > INPUT_HEAD_SIZE ? FEW_VOTES : ENOUGH_VOTES;
    return ballot->lines > MAX_LINES || (best && best->votes > enough && !is_weak(ballot, best));
}

static void count_line(struct ballot *ballot, struct line *line, bool had_prefix)
{
    ballot->lines += line->len && line->text[0] != '#';
    ballot->counted_lines += ends_in_count(line);
    ballot->bytes += line->len;
    ballot->title = ballot->title ?: other_format_by_title(line->text);
    ballot->hint = ballot->hint ?: other_format_by_hint(line->text);
    if (!ballot->json_line && line->text[0] == '{' && looks_like_json(line->text))
        ballot->json_line = line->number;
    vec_each(candidate, &ballot->candidates) {
        bool owns = candidate->format->owns_line(line);
        candidate->votes += owns;
        candidate->prefixed_votes += owns && had_prefix;
    }
}

static bool vote(struct line *line, void *context)
{
    struct ballot *ballot = context;
    // Coloured text goes back to plain, which a stray code in a name does not.
    ballot->has_styling |= strstr(line->text, "\033[m") || strstr(line->text, "\033[0m");
    // A name may hold a no-break space too, but its line then has a plain one.
    ballot->has_styling |= strstr(line->text, "\xc2\xa0") && !strpbrk(line->text, " \t");
    line_remove_styling(line);
    bool had_prefix = line_remove_prefix(line);
    do
        count_line(ballot, line, had_prefix);
    while (line_unpack_next(line));
    return !is_decided(ballot);
}

// A name can look like a prefix, so most lines must have one, and all if nothing else is amiss.
static bool has_prefixes(const struct ballot *ballot, const struct candidate *best)
{
    return best && (is_all_counted(ballot) ? best->prefixed_votes == best->votes
                                           : best->prefixed_votes * 2 > best->votes);
}

static struct error *recognise_text(struct reader *reader, const struct format **found)
{
    const struct format *given = reader->options.format;
    CLEANUP(ballot_deinit) struct ballot ballot = {0};
    for (const struct format *format = formats; format->name; format++)
        if (format->owns_line)
            vec_push(&ballot.candidates, (struct candidate){.format = format});
    input_preview(reader->input, vote, &ballot);
    const struct candidate *best = leader(&ballot);
    // Stacks of one frame look like any text, and so does a profile with no samples.
    *found = given ?: best ? best->format : format_by_name("folded");
    reader->removes_prefixes =
        (*found)->is_dump || (given != format_by_name("folded") && has_prefixes(&ballot, best));
    reader->removes_styling = (*found)->is_dump || ballot.has_styling;
    if (given || is_all_counted(&ballot))
        return NULL;
    reader->other_format = ballot.hint;
    if (ballot.title || (ballot.hint && !best))
        return error_new("%s", ballot.title ?: ballot.hint);
    if (!best && ballot.json_line)
        return error_new("line %zu: JSON starts here; remove the text around it", ballot.json_line);
    return NULL;
}

struct error *recognise_format(struct reader *reader, const struct format **found)
{
    *found = reader->options.format;
    if (*found)
        return (*found)->json_key || (*found)->owns_head ? NULL : recognise_text(reader, found);
    struct bytes head = input_head(reader->input);
    TRY(input_failure(reader->input));
    const char *other = other_format_by_head(head);
    if (other)
        return error_new("%s", other);
    for (*found = formats; (*found)->name; ++*found)
        if ((*found)->owns_head && (*found)->owns_head(reader))
            return NULL;
    if (looks_like_json((const char *)head.data))
        return recognise_json(reader, found);
    return recognise_text(reader, found);
}
