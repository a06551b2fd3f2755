// Reads a JSON object of equally long arrays row by row, and checks the references in it.
//
// The first fault ends the table and stays in it: ask json_table_finish once the rows stop.
#pragma once

#include "collapse/base/json_reader.h"
#include "collapse/base/vec.h"

enum { JSON_TABLE_MAX_COLUMNS = 11 };

// What each row of a table became.
typedef VEC(uint32_t) id_list;

struct json_table {
    const char *name;
    const char *const *columns;
    size_t column_count;
    // The current row. A cell is missing if its whole column is.
    struct json cells[JSON_TABLE_MAX_COLUMNS];
    bool started;
    struct error *failure;
};

// The member `name` of `parent`. `columns` ends in NULL, and only the first must be present.
struct json_table json_table_open(struct json parent, const char *name, const char *const *columns);
// Moves to the next row, at first to the first.
bool json_table_next(struct json_table *table);
// The entry of `ids` that a cell refers to; 0 for null, -1 or a missing column.
uint32_t json_table_id(struct json_table *table, size_t column, const id_list *ids);
// A number from 0 to `most`; `fallback` for null or a missing column.
long double json_table_amount(struct json_table *table, size_t column, long double fallback,
                              long double most);
// Ends the table with a complaint about a cell.
void json_table_refuse(struct json_table *table, size_t column, const char *complaint);
MUST_USE struct error *json_table_finish(struct json_table *table);
