#include "pmp/symbol/address_names.h"

#include <string.h>

static const char *keep(struct address_names *names, const char *text)
{
    struct strings *strings = &names->strings;
    return text ? strings_text(strings, strings_intern(strings, text, strlen(text))) : NULL;
}

void address_names_set(struct address_names *names, uint64_t address, struct resolution found)
{
    vec_push(&names->rows,
             (struct address_row){names->frames.len, found.count, found.has_start, found.start});
    int_map_set(&names->by_address, address, names->rows.len);
    for (const struct source_frame *frame = found.frames; found.count--; frame++)
        vec_push(&names->frames, (struct source_frame){keep(names, frame->function),
                                                       keep(names, frame->file), frame->line});
}

bool address_names_has(const struct address_names *names, uint64_t address)
{
    return int_map_get(&names->by_address, address);
}

struct resolution address_names_get(const struct address_names *names, uint64_t address)
{
    size_t number = int_map_get(&names->by_address, address);
    if (!number)
        return (struct resolution){0};
    const struct address_row *row = &names->rows.data[number - 1];
    return (struct resolution){row->frame_count ? &names->frames.data[row->first_frame] : NULL,
                               row->frame_count, row->has_start, row->start};
}

void address_names_deinit(struct address_names *names)
{
    int_map_deinit(&names->by_address);
    vec_deinit(&names->rows);
    vec_deinit(&names->frames);
    strings_deinit(&names->strings);
    *names = (struct address_names){0};
}
