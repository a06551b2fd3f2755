#include "pmp/unwind/generated_code.h"

enum { BUDGET = 2000, MOST_SITES = 1 << 13 };

struct code_site {
    // Other code can take its address at any time, or have it in another process.
    uint8_t nearby[128];
    enum code_way way;
    struct frame_layout layout;
};

void generated_code_deinit(struct generated_code *code)
{
    int_map_deinit(&code->index);
    vec_deinit(&code->sites);
}

enum code_way generated_code_way(struct generated_code *code, const struct target *target,
                                 uint64_t pc, bool is_return, struct frame_layout *layout)
{
    struct code_reader reader = target_code(target);
    struct code_site site = {0};
    reader.read(reader.context, pc, site.nearby, sizeof(site.nearby));
    uint64_t key = pc * 2 + is_return, place = int_map_get(&code->index, key);
    if (place &&
        memcmp(code->sites.data[place - 1].nearby, site.nearby, sizeof(site.nearby)) == 0) {
        site = code->sites.data[place - 1];
    } else {
        struct code_question question = {.pc = pc, .after_call = is_return, .budget = BUDGET};
        site.way = code_follow_to_return(reader, question, &site.layout);
        if (code->sites.len == MOST_SITES)
            generated_code_deinit(code);
        vec_push(&code->sites, site);
        int_map_set(&code->index, key, code->sites.len);
    }
    *layout = site.layout;
    return site.way;
}
