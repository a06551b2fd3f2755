#include "collapse/format/perf_line.h"

#include "collapse/base/clock.h"
#include "collapse/format/reader.h"

// A command has 15 bytes, so at most 8 words, and at most 6 fields follow it.
enum { MAX_WORDS = 15, PID_MAX_LIMIT = 1 << 22, PERIOD_WIDTH = 10 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static char *skip_blanks(char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

static struct perf_word next_word(char **text)
{
    struct perf_word word = {skip_blanks(*text), 0};
    while (word.text[word.len] && !is_blank(word.text[word.len]))
        word.len++;
    *text = word.text + word.len;
    return word;
}

// Returns the end of the digits.
static const char *scan_number(const char *at, uint64_t *number)
{
    for (*number = 0; is_digit(*at); at++)
        *number = *number * 10 + (*at - '0');
    return at;
}

static bool parse_number(struct perf_word word, uint64_t *number)
{
    return word.len && word.len < 20 && scan_number(word.text, number) == word.text + word.len;
}

static bool parse_time(struct perf_word word, int64_t *time_ns)
{
    uint64_t seconds, ns = 0, place = NS_PER_S;
    const char *at = scan_number(word.text, &seconds);
    if (at == word.text || at - word.text > 10 || *at++ != '.')
        return false;
    for (; is_digit(*at); at++)
        ns += (*at - '0') * (place /= 10);
    *time_ns =
        seconds < READER_MAX_NS / NS_PER_S ? (int64_t)(seconds * NS_PER_S + ns) : READER_MAX_NS;
    return *at == ':' && at + 1 == word.text + word.len;
}

static bool is_event(struct perf_word word)
{
    return word.len > 1 && word.text[word.len - 1] == ':' && !is_digit(word.text[0]) &&
           word.text[word.len - 2] != ')';
}

static bool is_cpu(struct perf_word word)
{
    return word.text[0] == '[' && word.text[word.len - 1] == ']';
}

// What -F +misc adds, such as "U" for user mode and "K" for the kernel.
static bool is_mode(struct perf_word word)
{
    return word.len <= 3 && strspn(word.text, "KUHGgMESp") == word.len;
}

// "815" or "812/815". A thread that has gone is -1.
static bool parse_ids(struct perf_word word, struct perf_header *header)
{
    uint64_t ids[2] = {0};
    const char *at = word.text;
    size_t count = 0;
    do {
        const char *start = at + count;
        at = text_starts_with(start, "-1") ? start + 2 : scan_number(start, &ids[count]);
        if (at == start || ids[count] > INT32_MAX)
            return false;
    } while (++count < 2 && *at == '/');
    header->pid = count == 2 ? (int32_t)ids[0] : 0;
    header->tid = (int32_t)ids[count - 1];
    return at == word.text + word.len;
}

static bool ends_in_mode(const struct perf_word *words, size_t count, struct perf_header *header)
{
    return count > 1 && is_mode(words[count - 1]) &&
           (is_cpu(words[count - 2]) || parse_ids(words[count - 2], header));
}

// A command may hold spaces and digits, so these are read from the right.
static bool parse_owner(const struct perf_word *words, size_t count, struct perf_header *header)
{
    if (ends_in_mode(words, count, header))
        count--;
    if (count && is_cpu(words[count - 1]))
        count--;
    header->pid = header->tid = 0;
    if (count && parse_ids(words[count - 1], header))
        count--;
    else if (!header->has_time)
        return false;
    else
        header->pid = header->tid = 0;
    if (count)
        header->command = (struct perf_word){
            words[0].text, words[count - 1].text + words[count - 1].len - words[0].text};
    return true;
}

// With no time between them, only its width tells the period in "app 815 250000 cycles:" from the
// thread in "pool 1 815 cycles:".
static bool ends_in_period(const struct perf_word *words, size_t count, struct perf_header *header)
{
    if (count < 2 || !parse_number(words[count - 1], &header->period))
        return false;
    struct perf_word before = words[count - 2], last = words[count - 1];
    if (is_cpu(before) || ends_in_mode(words, count - 1, header))
        return true;
    return parse_ids(before, header) &&
           (header->pid || header->period > PID_MAX_LIMIT ||
            last.text + last.len - (before.text + before.len) > PERIOD_WIDTH);
}

static void parse_after_time(char *text, struct perf_header *header)
{
    header->rest = text;
    struct perf_word word = next_word(&text);
    char *after_period = text;
    if (parse_number(word, &header->period)) {
        word = next_word(&text);
        // Otherwise it is the address of a sample that has no call graph.
        header->has_period = !word.len || is_event(word);
        header->rest = header->has_period ? after_period : header->rest;
    }
    if (is_event(word)) {
        header->event = (struct perf_word){word.text, word.len - 1};
        header->rest = text;
    }
    header->rest = skip_blanks(header->rest);
}

static bool parse_timeless(const struct perf_word *words, size_t count, struct perf_header *header)
{
    header->has_period = ends_in_period(words, count, header);
    return parse_owner(words, count - header->has_period, header);
}

bool perf_parse_header(char *text, bool may_be_bare, struct perf_header *header)
{
    *header = (struct perf_header){0};
    struct perf_word words[MAX_WORDS];
    for (size_t count = 0; count < MAX_WORDS; count++) {
        struct perf_word word = words[count] = next_word(&text);
        header->rest = skip_blanks(text);
        if (!word.len)
            return may_be_bare && parse_timeless(words, count, header);
        if (word.text[word.len - 1] != ':')
            continue;
        header->has_time = parse_time(word, &header->time_ns);
        if (header->has_time) {
            parse_after_time(text, header);
            return parse_owner(words, count, header);
        }
        if (is_event(word) && parse_timeless(words, count, header)) {
            header->event = (struct perf_word){word.text, word.len - 1};
            return true;
        }
    }
    return false;
}

char *perf_skip_address(char *text)
{
    char *at = text;
    while (is_digit(*at) || (*at >= 'a' && *at <= 'f'))
        at++;
    return at > text && (is_blank(*at) || !*at) ? skip_blanks(at) : NULL;
}

char *perf_find_module(char *text)
{
    char *at = strchr(text, '\0');
    if (at == text || *--at != ')')
        return NULL;
    int depth = 1;
    for (; depth && at > text; depth += (*at == ')') - (*at == '('))
        at--;
    return !depth && (at == text || is_blank(at[-1])) ? at : NULL;
}
