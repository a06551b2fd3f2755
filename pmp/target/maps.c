#include "pmp/target/maps.h"

#include <string.h>
#include <sys/sysmacros.h>

// Reads a number, and steps over the separator after it.
static uint64_t next_number(char **at, int base)
{
    uint64_t value = strtoull(*at, at, base);
    *at += **at != '\0';
    return value;
}

// "7f00-7f80 r-xp 00026000 fe:00 1234    /usr/lib/libc.so.6"
static bool parse_row(char *at, struct map_row *row)
{
    row->start = next_number(&at, 16);
    row->end = next_number(&at, 16);
    if (strnlen(at, 5) < 5)
        return false;
    row->is_readable = at[0] == 'r';
    row->is_executable = at[2] == 'x';
    row->is_shared = at[3] == 's';
    at += 5;
    row->file_offset = next_number(&at, 16);
    unsigned major = next_number(&at, 16);
    row->device = makedev(major, next_number(&at, 16));
    row->inode = next_number(&at, 10);
    at += strspn(at, " ");
    static const char deleted[] = " (deleted)";
    if (text_ends_with(at, deleted))
        at[strlen(at) - strlen(deleted)] = '\0';
    row->path = at;
    return row->start < row->end;
}

void maps_parse(struct maps *maps)
{
    maps->rows.len = 0;
    char *rest = maps->text.data;
    for (char *line; (line = strsep(&rest, "\n")) && rest;) {
        struct map_row row;
        // The kernel writes a page at a time, so a changing process can give overlapping rows.
        if (parse_row(line, &row) && (!maps->rows.len || vec_last(&maps->rows)->end <= row.start))
            vec_push(&maps->rows, row);
    }
}

void maps_deinit(struct maps *maps)
{
    text_deinit(&maps->text);
    vec_deinit(&maps->rows);
}
