// The one option table, from which parsing, help and completion all come.
#pragma once

#include "collapse/analysis/select.h"
#include "collapse/base/text.h"
#include "collapse/format/format.h"
#include "pmp/sample/stops.h"

enum command_bit {
    FOR_RECORD = 1 << 0,
    FOR_DUMP = 1 << 1,
    FOR_TOP = 1 << 2,
    FOR_REPORT = 1 << 3,
    FOR_LOOKUP = 1 << 4,
    FOR_COLLAPSE = 1 << 5,
    FOR_DIFF = 1 << 6,
    FOR_VIEW = 1 << 7,
    FOR_WATCH = 1 << 8,
};

typedef VEC(const char *) word_list;

struct options {
    word_list operands; // files, a function, or a command to start
    bool help, version, quiet;

    word_list targets;   // each -p
    int64_t duration_ns; // -1 if not given
    int64_t interval_ns; // 0 if not given
    int64_t every_ns;
    bool children, no_children;
    bool tasks;
    enum stops stops;
    bool is_native; // --frames native
    long max_depth;
    const char *stats_path;
    int64_t over_ns;                    // 0 if not given
    long kept_events;                   // the same
    const char *on_file, *health_check; // --exec and --when

    word_list outputs;
    const struct format *format;
    bool open;

    const char *from; // the reader's name
    word_list debug_dirs;
    const char *exe, *sysroot;
    struct selection selection;
    unsigned labels; // enum label

    long limit; // -n; -1 if not given
    bool json, tree, invert, stalls, processes;
    bool joins_holders; // no option: a command sets it if it needs that without --show holder
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads
struct option_row {
    const char *name;
    char letter;          // or 0
    const char *argument; // its name in the help, or NULL for a flag
    unsigned commands;    // enum command_bit
    const char *help;
    struct error *(*set)(struct options *options, const char *value);
    size_t flag_offset; // of the bool to set, where `set` is NULL
};

// The rows, up to one whose name is NULL.
extern const struct option_row option_rows[];

// Appends the words that an option's value is chosen from, with commas between them; or nothing,
// if it is free.
void option_choices(const struct option_row *row, struct text *choices);

void options_init(struct options *options);
void options_deinit(struct options *options);
