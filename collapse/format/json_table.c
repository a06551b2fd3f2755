#include "collapse/format/json_table.h"

struct json_table json_table_open(struct json parent, const char *name, const char *const *columns)
{
    struct json_table table = {.name = name, .columns = columns};
    struct json object = json_get(parent, name);
    if (!json_is_array(json_get(object, columns[0]))) {
        table.failure =
            json_error(object.at ? object : parent, "%s.%s is missing", name, columns[0]);
        return table;
    }
    for (; columns[table.column_count]; table.column_count++)
        table.cells[table.column_count] = json_first(json_get(object, columns[table.column_count]));
    struct json length = json_get(object, "length");
    size_t rows = json_length(json_get(object, columns[0]));
    if (json_int(length, (int64_t)rows) != (int64_t)rows)
        table.failure = json_error(length, "%s.length is not the %zu rows of %s.%s", name, rows,
                                   name, columns[0]);
    return table;
}

void json_table_refuse(struct json_table *table, size_t column, const char *complaint)
{
    if (!table->failure)
        table->failure =
            json_error(table->cells[column].at ? table->cells[column] : table->cells[0], "%s.%s %s",
                       table->name, table->columns[column], complaint);
}

bool json_table_next(struct json_table *table)
{
    for (size_t i = 0; table->started && i < table->column_count; i++) {
        struct json next = json_next(table->cells[i]);
        if (i > 0 && table->cells[i].at && !next.at != !table->cells[0].at)
            json_table_refuse(table, i, "differs in length from the other columns");
        table->cells[i] = next;
    }
    table->started = true;
    return !table->failure && table->cells[0].at;
}

static bool is_absent(struct json cell)
{
    return !cell.at || *cell.at == 'n';
}

uint32_t json_table_id(struct json_table *table, size_t column, const id_list *ids)
{
    int64_t index = is_absent(table->cells[column]) ? -1 : json_int(table->cells[column], -2);
    if (index >= 0 && (uint64_t)index < ids->len)
        return ids->data[index];
    if (index != -1)
        json_table_refuse(table, column, "refers to a row that does not exist");
    return 0;
}

long double json_table_amount(struct json_table *table, size_t column, long double fallback,
                              long double most)
{
    if (is_absent(table->cells[column]))
        return fallback;
    long double amount = json_number(table->cells[column], -1);
    if (amount >= 0 && amount <= most)
        return amount;
    json_table_refuse(table, column, "is negative, too large or not a number");
    return 0;
}

struct error *json_table_finish(struct json_table *table)
{
    struct error *failure = table->failure;
    table->failure = NULL;
    return failure;
}
