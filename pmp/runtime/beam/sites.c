#include "pmp/runtime/beam/sites.h"

static void forget(struct beam_sites *sites)
{
    int_map_deinit(&sites->index);
    vec_deinit(&sites->sites);
    sites->generation++;
}

void beam_sites_clear(struct beam_sites *sites)
{
    beam_modules_clear(&sites->list);
    forget(sites);
}

void beam_sites_update(struct beam_sites *sites, struct peek *memory)
{
    if (beam_modules_update(&sites->list, memory))
        forget(sites);
}

static bool is_first_return(struct beam_module *module, struct peek *memory, uint64_t pc)
{
    struct beam_place place;
    struct beam_function function;
    return beam_place_find(module, memory, pc, &place) &&
           beam_place_read(place, memory, pc, &function) &&
           strcmp(function.name, BEAM_FIRST_RETURN) == 0;
}

static bool describe(struct beam_module *module, struct peek *memory, uint64_t pc, bool is_return,
                     struct beam_site *site)
{
    struct beam_function function;
    *site = (struct beam_site){.is_root = is_first_return(module, memory, pc)};
    if (site->is_root)
        return true;
    if (!beam_place_find(module, memory, pc - is_return, &site->place) ||
        !beam_place_read(site->place, memory, pc - is_return, &function))
        return false;
    struct peeked_code code = {memory, 0, UINT64_MAX};
    site->follows_call = !function.is_header && code_follows_call(peek_code(&code), pc);
    bool is_stub = beam_function_is_stub(&function);
    site->link_copy = is_stub ? beam_find_link_copy(peek_code(&code), function.start, pc) : -1;
    site->exit = site->link_copy >= 0 ? EXIT_BY_LINK
                                      : beam_find_exit(peek_code(&code), pc, is_return, is_stub);
    site->saved_sp = beam_find_saved_sp(peek_code(&code), pc);
    if (!function.is_header)
        site->fresh_size = beam_fresh_frame_size(peek_code(&code), function.start, pc - is_return);
    return true;
}

const struct beam_site *beam_sites_find(struct beam_sites *sites, struct peek *memory, uint64_t pc,
                                        bool is_return)
{
    enum { MOST_SITES = 1 << 15 };
    struct beam_module *module = beam_module_of(&sites->list, pc);
    uint64_t key = pc * 2 + is_return, place = module ? int_map_get(&sites->index, key) : 0;
    if (place)
        return &sites->sites.data[place - 1];
    struct beam_site site;
    if (!module || !describe(module, memory, pc, is_return, &site))
        return NULL;
    if (sites->sites.len == MOST_SITES)
        forget(sites);
    vec_push(&sites->sites, site);
    int_map_set(&sites->index, key, sites->sites.len);
    return vec_last(&sites->sites);
}
