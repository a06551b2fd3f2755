// The cells that the reports' tables are made of. A line is built up and then ended by a name.
#pragma once

#include "collapse/base/json_writer.h"
#include "collapse/report/report.h"

enum ink { INK_PLAIN, INK_BOLD, INK_DIM, INK_RED, INK_BLUE };

struct table {
    struct report_style style;
    const char *unit;
    int decimals;     // of weights
    int weight_width; // of the widest weight
    int column;       // where on its line the next cell goes
};

// A table for weights of this profile, up to `most`.
struct table table_for(const struct profile *profile, weight_t most, struct report_style style);

// How many of `count` rows to show: by default 25 to people, and all to scripts.
size_t report_row_count(struct report_style style, size_t count);

void table_put(struct table *table, enum ink ink, const char *fmt, ...) PRINTF_LIKE(3, 4);
// A weight and its share of `whole`, and the heading above such a cell.
void table_put_weight(struct table *table, weight_t weight, weight_t whole);
void table_put_weight_heading(struct table *table, const char *heading);
// "1200 samples".
void table_put_amount(struct table *table, enum ink ink, weight_t weight);
void table_put_id(struct table *table, const char *name);
// Ends the line with a name and, if not NULL, a remark.
void table_end_with(struct table *table, enum ink ink, const char *name, const char *remark);
void table_end_with_command(struct table *table, const char *command);
void table_end_line(struct table *table);
// Says how many rows were left out, if any.
void table_put_rest(struct table *table, size_t shown, size_t count);

// Opens the document with "samples" and "unit", and closes it.
struct json_writer report_json_begin(const struct profile *profile, weight_t weight, FILE *out);
void report_json_end(struct json_writer *json);
// Opens an object with "id" and "name".
void report_json_begin_function(struct json_writer *json, const char *name);
// An array of {"id", "name", "self", "total"}.
void report_json_functions(struct json_writer *json, const char *key, const struct totals *totals,
                           size_t count);
