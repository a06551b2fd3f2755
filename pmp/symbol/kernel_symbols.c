#include "pmp/symbol/kernel_symbols.h"

#include "collapse/profile/copier.h"
#include "pmp/proc/procfs.h"

#include <string.h>

static const char unknown_name[] = "[kernel]" KERNEL_SUFFIX;

struct kernel_symbol {
    uint64_t addr;
    size_t name; // its offset in `names`; 0, for the unknown name, if it is no function
};

struct kernel_symbols {
    VEC(struct kernel_symbol) sorted;
    struct text names;
};

static int compare_symbols(const void *a, const void *b)
{
    const struct kernel_symbol *first = a, *second = b;
    return COMPARE(first->addr, second->addr) ?: COMPARE(second->name, first->name);
}

// A line reads "ffffffff81000000 T name", and perhaps a module after a tab.
static void add_line(struct kernel_symbols *symbols, const char *line)
{
    char *end;
    struct kernel_symbol symbol = {.addr = strtoull(line, &end, 16)};
    if (!symbol.addr || memchr(line, '\n', end - line) || strcspn(end, "\n") < 4)
        return;
    if (strchr("tTwW", end[1])) {
        symbol.name = symbols->names.len;
        text_append(&symbols->names, end + 3, strcspn(end + 3, ".\t\n"));
        text_append(&symbols->names, KERNEL_SUFFIX, sizeof(KERNEL_SUFFIX));
    }
    vec_push(&symbols->sorted, symbol);
}

struct kernel_symbols *kernel_symbols_parse(const char *text)
{
    struct kernel_symbols *symbols = mem_zeroed(1, sizeof(*symbols));
    text_append(&symbols->names, unknown_name, sizeof(unknown_name));
    for (const char *line = text; *line; line += *line == '\n') {
        add_line(symbols, line);
        line += strcspn(line, "\n");
    }
    vec_sort(&symbols->sorted, compare_symbols);
    return symbols;
}

struct kernel_symbols *kernel_symbols_read(void)
{
    enum { LIMIT = 256 << 20 };
    CLEANUP(text_deinit) struct text text = {0};
    proc_read_all(&text, LIMIT, "/proc/kallsyms");
    return kernel_symbols_parse(text_str(&text));
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    vec_deinit(&symbols->sorted);
    text_deinit(&symbols->names);
    free(symbols);
}

// Code can be missing from the list, as a module is that was loaded later.
static const char *name_at(const struct kernel_symbols *symbols, uint64_t addr)
{
    enum { LARGEST_FUNCTION = 64 << 10 };
    size_t count = vec_count_up_to(&symbols->sorted, addr, addr);
    if (!count || addr - symbols->sorted.data[count - 1].addr > LARGEST_FUNCTION)
        return unknown_name;
    return symbols->names.data + symbols->sorted.data[count - 1].name;
}

static bool needs_name(const struct frame *frame)
{
    return frame->kind == FRAME_KERNEL && frame->has_address;
}

bool kernel_symbols_are_needed(const struct profile *profile)
{
    vec_each(frame, &profile->frames)
        if (needs_name(frame))
            return true;
    return false;
}

static stack_id name_frame(struct copier *copier, stack_id parent, frame_id id)
{
    const struct frame *frame = &copier->from->frames.data[id];
    if (!needs_name(frame))
        return profile_stack(copier->to, parent, copier_frame(copier, id));
    const char *name = name_at(copier->context, frame->address);
    frame_id named = profile_named_frame(copier->to, FRAME_KERNEL, name);
    bool is_repeated =
        parent && copier->to->stacks.data[parent].frame == named && strcmp(name, unknown_name) == 0;
    return is_repeated ? parent : profile_stack(copier->to, parent, named);
}

struct profile *kernel_symbols_name(const struct kernel_symbols *symbols,
                                    const struct profile *profile)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, profile_create());
    copier.rewrite = name_frame;
    copier.context = (void *)symbols;
    copier_info(&copier);
    copier_all_runs(&copier);
    return copier.to;
}
