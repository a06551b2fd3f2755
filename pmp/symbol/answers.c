#include "pmp/symbol/answers.h"

#include <string.h>

static const char *keep(struct answers *answers, const char *text)
{
    struct strings *strings = &answers->strings;
    return text ? strings_text(strings, strings_intern(strings, text, strlen(text))) : NULL;
}

void answers_set(struct answers *answers, uint64_t address, struct resolution found)
{
    vec_push(&answers->rows,
             (struct answer){answers->frames.len, found.count, found.has_start, found.start});
    int_map_set(&answers->by_address, address, answers->rows.len);
    for (const struct source_frame *frame = found.frames; found.count--; frame++)
        vec_push(&answers->frames, (struct source_frame){keep(answers, frame->function),
                                                         keep(answers, frame->file), frame->line});
}

bool answers_has(const struct answers *answers, uint64_t address)
{
    return int_map_get(&answers->by_address, address);
}

struct resolution answers_get(const struct answers *answers, uint64_t address)
{
    size_t number = int_map_get(&answers->by_address, address);
    if (!number)
        return (struct resolution){0};
    const struct answer *row = &answers->rows.data[number - 1];
    return (struct resolution){row->frame_count ? &answers->frames.data[row->first_frame] : NULL,
                               row->frame_count, row->has_start, row->start};
}

void answers_deinit(struct answers *answers)
{
    int_map_deinit(&answers->by_address);
    vec_deinit(&answers->rows);
    vec_deinit(&answers->frames);
    strings_deinit(&answers->strings);
    *answers = (struct answers){0};
}
