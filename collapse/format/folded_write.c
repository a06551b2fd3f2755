// Writes "root;caller;leaf COUNT", sorted, one line for each distinct stack.
#include "collapse/base/text.h"
#include "collapse/format/format.h"

#include <math.h>
#include <string.h>

// flamegraph.pl reads a space and a number at the end of a frame as a second count.
static void append_name(struct text *line, const char *name)
{
    size_t start = line->len, len = strlen(name);
    while (len && name[len - 1] == ' ')
        len--;
    if (!len) {
        text_printf(line, "[unnamed]");
        return;
    }
    text_append(line, name, len);
    char *text = line->data + start;
    for (char *at = text; (at = strchr(at, ';'));)
        *at = ':';
    char *space = strrchr(text, ' ');
    if (space && space[1] >= '0' && space[1] <= '9' && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
}

struct line {
    char *stack;
    weight_t weight;
};

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

struct error *folded_write(const struct profile *profile, FILE *out, struct notes *notes)
{
    (void)notes;
    CLEANUP(free_ptr) weight_t *weights = mem_zeroed(profile->stacks.len, sizeof(weight_t));
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            weights[run->stack] += run->weight;

    CLEANUP(vec_deinit) VEC(struct line) lines = {0};
    CLEANUP(vec_deinit) frame_list frames = {0};
    for (stack_id id = 0; id < profile->stacks.len; id++) {
        if (!weights[id])
            continue;
        struct text line = {0};
        profile_stack_frames(profile, id, &frames);
        if (!frames.len)
            text_printf(&line, "[no stack]");
        vec_each(frame, &frames) {
            if (line.len)
                text_append(&line, ";", 1);
            append_name(&line, profile_text(profile, profile->frames.data[*frame].name));
        }
        vec_push(&lines, (struct line){line.data, weights[id]});
    }
    vec_sort(&lines, compare_lines);
    vec_each(line, &lines) {
        if (line != vec_last(&lines) && compare_lines(line, line + 1) == 0)
            line[1].weight += line->weight;
        else
            fprintf(out, "%s %.0Lf\n", line->stack, roundl(line->weight));
        free(line->stack);
    }
    return NULL;
}
