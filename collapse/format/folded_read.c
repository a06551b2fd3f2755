// Reads "root;caller;leaf COUNT", its two-count form, and the form with inclusive counts.
#include "collapse/format/reader.h"
#include "collapse/format/shape.h"

#include <math.h>

enum dialect { PLAIN, TWO_COUNTS, INCLUSIVE };

struct step {
    size_t end; // of a frame in the previous line
    stack_id stack;
};

struct tally {
    weight_t weight;
    size_t line; // the first that names this stack, or 0
    size_t lines;
};

struct folded {
    struct reader *reader;
    VEC(frame_id) frames;      // by name
    VEC(struct tally) tallies; // by stack
    // In a sorted file, most of each line repeats the one before.
    struct text previous;
    VEC(struct step) steps;
    size_t stack_lines; // those with callers, and no blank after the first semicolon
};

static void folded_deinit(struct folded *folded)
{
    vec_deinit(&folded->frames);
    vec_deinit(&folded->tallies);
    text_deinit(&folded->previous);
    vec_deinit(&folded->steps);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool is_comment(const struct line *line)
{
    return !line->len || line->text[0] == '#' || text_starts_with(line->text, "// ");
}

static size_t last_word(const char *text, size_t len)
{
    while (len && !is_blank(text[len - 1]))
        len--;
    return len;
}

static bool parse_count(const char *word, size_t len, weight_t *count)
{
    uint64_t whole = 0;
    size_t digits = 0;
    for (; digits < len && digits < 19 && word[digits] >= '0' && word[digits] <= '9'; digits++)
        whole = whole * 10 + (word[digits] - '0');
    *count = whole;
    if (digits == len)
        return len > 0;
    if (strspn(word, "0123456789.eE+-") != len)
        return false;
    char *end;
    *count = strtold(word, &end);
    return end == word + len;
}

// Takes the count off the end of the first `*len` bytes. Something must come before it.
static bool take_count(const char *text, size_t *len, weight_t *count)
{
    size_t start = last_word(text, *len);
    if (!parse_count(text + start, *len - start, count))
        return false;
    while (start && is_blank(text[start - 1]))
        start--;
    *len = start;
    return true;
}

// A command after a shell's prompt, or a date. Either may well end in a number.
static bool is_from_shell(const char *text)
{
    // People type a blank after a semicolon, and profilers do not.
    const char *semicolon = strchr(text, ';');
    if (semicolon && (!is_blank(semicolon[1]) || text + strcspn(text, "; \t") == semicolon))
        return false;
    if (shape_skip_any(text, SHAPES("$ ", "+ %a", "%w@%w:%w$ ", "%w@%w:%w# ", "[%w@%w %w]$ ",
                                    "[%w@%w %w]# ", "%a-%d.%d$ ", "%a-%d.%d# ")))
        return true;
    return !semicolon && shape_skip_any(text, SHAPES("%d:%d:%d ", "%* %d:%d:%d"));
}

static bool has_counts(const struct line *line, int counts)
{
    size_t len = line->len;
    weight_t count;
    while (counts && take_count(line->text, &len, &count))
        counts--;
    return !counts && !is_comment(line) && memchr(line->text, ';', len);
}

bool folded_owns_line(struct line *line)
{
    return has_counts(line, 1);
}

bool folded_diff_owns_line(struct line *line)
{
    return has_counts(line, 2);
}

static stack_id add_frame(struct folded *folded, stack_id parent, const char *name, const char *end)
{
    while (name < end && is_blank(*name))
        name++;
    while (name < end && is_blank(end[-1]))
        end--;
    if (name == end)
        return parent;
    struct profile *profile = folded->reader->profile;
    string_id id = profile_string_n(profile, name, end - name);
    while (folded->frames.len <= id)
        vec_push(&folded->frames, 0);
    if (!folded->frames.data[id])
        folded->frames.data[id] = reader_frame(folded->reader, (struct frame){.name = id});
    return profile_stack(profile, parent, folded->frames.data[id]);
}

static stack_id parse_stack(struct folded *folded, const char *text, size_t len)
{
    stack_id stack = 0;
    size_t at = 0, kept = 0;
    for (; kept < folded->steps.len; kept++) {
        struct step step = folded->steps.data[kept];
        if (step.end > len || (step.end < len && text[step.end] != ';') ||
            memcmp(text + at, folded->previous.data + at, step.end - at) != 0)
            break;
        stack = step.stack;
        at = step.end + 1;
    }
    folded->steps.len = kept;
    while (at < len) {
        const char *end = memchr(text + at, ';', len - at) ?: text + len;
        stack = add_frame(folded, stack, text + at, end);
        vec_push(&folded->steps, (struct step){end - text, stack});
        at = end - text + 1;
    }
    folded->stack_lines += folded->steps.len > 1 && !is_blank(text[folded->steps.data[0].end + 1]);
    folded->previous.len = 0;
    text_append(&folded->previous, text, len);
    return stack;
}

// A line that was meant as a stack must not be skipped like a stray one: its count would be lost.
static struct error *skip_or_refuse(struct folded *folded, const struct line *line)
{
    const char *word = line->text + last_word(line->text, line->len);
    bool is_stack = strchr(line->text, ';');
    if (is_stack && *word >= '0' && *word <= '9' && !word[strspn(word, "0123456789,.'_")])
        return line_error(line, "the count '%.40s' is unclear; write it like 1234 or 1234.5", word);
    if (is_stack && line->is_cut && folded->reader->understood)
        return line_error(line, "the file is cut short: its last stack has no count");
    reader_skip(folded->reader, line);
    return NULL;
}

static struct error *read_line(struct folded *folded, const struct line *line, enum dialect dialect)
{
    size_t len = line->len;
    weight_t count, before;
    bool is_literal = dialect == PLAIN && folded->reader->options.format;
    if (!is_literal && is_from_shell(line->text)) {
        reader_skip(folded->reader, line);
        return NULL;
    }
    if (!take_count(line->text, &len, &count) || (!len && !line->is_indented))
        return skip_or_refuse(folded, line);
    if (dialect == TWO_COUNTS && !take_count(line->text, &len, &before))
        return line_error(line, "one count, where other lines have two; if their last frames end "
                                "in a number, use --from folded");
    if (count < 0 && !memchr(line->text, ';', len))
        return skip_or_refuse(folded, line);
    if (count < 0 || count > READER_MAX_WEIGHT)
        return line_error(line, "the count %Lg is %s", count, count < 0 ? "negative" : "too large");
    stack_id stack = parse_stack(folded, line->text, len);
    while (folded->tallies.len < folded->reader->profile->stacks.len)
        vec_push(&folded->tallies, (struct tally){0});
    struct tally *tally = &folded->tallies.data[stack];
    tally->weight += count;
    tally->line = tally->line ?: line->number;
    tally->lines++;
    folded->reader->understood++;
    return NULL;
}

// "total 124" and "Samples: 300" would be stacks of one frame, but no function has such a name.
static bool reads_as_words(const char *name)
{
    return *name != '[' && !strpbrk(name, "(<`") && !strstr(name, "::") &&
           !text_starts_with(name, "operator ") && (strchr(name, ' ') || text_ends_with(name, ":"));
}

// Lines of plain words that call nothing. They are stray in a text that has other stray lines or is
// a log. Otherwise they are read, since a thread may have such a name, but with a warning.
static void settle_wordy_lines(struct folded *folded)
{
    struct reader *reader = folded->reader;
    const struct profile *profile = reader->profile;
    CLEANUP(free_ptr) bool *has_callees = mem_zeroed(profile->stacks.len, sizeof(*has_callees));
    vec_each(node, &profile->stacks)
        has_callees[node->parent] = true;
    bool are_stray = reader->skipped || reader->removes_prefixes;
    size_t lines = 0;
    for (stack_id id = 1; id < folded->tallies.len; id++) {
        struct tally *tally = &folded->tallies.data[id];
        const char *name = profile_text(profile, profile_leaf(profile, id)->name);
        if (profile_parent(profile, id) || has_callees[id] || !reads_as_words(name))
            continue;
        if (!are_stray && !lines++)
            reader_note(reader, "line %zu: '%.40s' was read as a stack of one frame", tally->line,
                        name);
        if (!are_stray)
            continue;
        reader_skip(reader, &(struct line){.number = tally->line});
        reader->skipped += tally->lines - 1;
        reader->understood -= tally->lines;
        tally->weight = 0;
    }
}

// Whether every caller has a line of its own, whose count covers those of its callees.
static bool looks_inclusive(const struct folded *folded)
{
    vec_each(tally, &folded->tallies)
        if (!tally->line && tally != folded->tallies.data)
            return false;
    CLEANUP(free_ptr) weight_t *below = mem_zeroed(folded->tallies.len, sizeof(*below));
    size_t callers = 0;
    for (stack_id id = folded->tallies.len; id-- > 1;) {
        if (folded->tallies.data[id].weight < below[id])
            return false;
        callers += below[id] > 0;
        below[profile_parent(folded->reader->profile, id)] += folded->tallies.data[id].weight;
    }
    return callers >= 2;
}

static struct error *subtract_callees(struct folded *folded)
{
    CLEANUP(free_ptr) weight_t *below = mem_zeroed(folded->tallies.len, sizeof(*below));
    for (stack_id id = folded->tallies.len; id-- > 0;) {
        struct tally *tally = &folded->tallies.data[id];
        weight_t inclusive = tally->line ? tally->weight : below[id], own = inclusive - below[id];
        tally->weight = fabsl(own) > inclusive * 1e-18L ? own : 0;
        if (tally->weight < 0)
            return error_new("line %zu: the count %.15Lg is below the %.15Lg of its callees, so it "
                             "is not inclusive",
                             tally->line, inclusive, below[id]);
        below[profile_parent(folded->reader->profile, id)] += inclusive;
    }
    return NULL;
}

static struct error *read_dialect(struct reader *reader, enum dialect dialect)
{
    CLEANUP(folded_deinit) struct folded folded = {.reader = reader};
    for (struct line line = {0}; reader_line(reader, &line);)
        if (!is_comment(&line))
            TRY(read_line(&folded, &line, dialect));
    if (!reader->options.format)
        settle_wordy_lines(&folded);
    // Any text has a few lines that end in a number.
    if (!reader->options.format && reader->skipped > reader->understood &&
        folded.stack_lines * 2 < reader->understood)
        reader->understood = 0;

    if (dialect == INCLUSIVE)
        TRY(subtract_callees(&folded));
    else if (!reader->options.format && looks_inclusive(&folded))
        reader_note(reader, "every caller has a line whose count covers its callees'; if those "
                            "counts are inclusive, use --from folded-inclusive");
    for (stack_id id = 0; id < folded.tallies.len; id++)
        if (folded.tallies.data[id].weight > 0)
            reader_add(reader, profile_thread(reader->profile, (struct thread_key){0}),
                       (struct run){.stack = id, .weight = folded.tallies.data[id].weight});
    return NULL;
}

struct error *folded_read(struct reader *reader)
{
    return read_dialect(reader, PLAIN);
}

struct error *folded_diff_read(struct reader *reader)
{
    TRY(read_dialect(reader, TWO_COUNTS));
    if (!reader->options.format)
        reader_note(reader, "every line has two counts, before and after, and the second was "
                            "read; if the first is part of a name, use --from folded");
    return NULL;
}

struct error *folded_inclusive_read(struct reader *reader)
{
    return read_dialect(reader, INCLUSIVE);
}
