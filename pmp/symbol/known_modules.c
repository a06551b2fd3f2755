#include "pmp/symbol/known_modules.h"

#include "collapse/base/text.h"

#include <string.h>

const char *known_module_keep_text(struct known_module *module, const char *text)
{
    CLEANUP(text_deinit) struct text clean = {0};
    text_append_clean(&clean, text ?: "", strlen(text ?: ""));
    return strings_text(&module->texts,
                        strings_intern(&module->texts, text_str(&clean), clean.len));
}

static void destroy_module(struct known_module *module)
{
    naming_process_destroy(module->process);
    address_names_deinit(&module->code);
    address_names_deinit(&module->data);
    vec_deinit(&module->wanted);
    vec_deinit(&module->awaits_download);
    strings_deinit(&module->texts);
    free(module);
}

void known_modules_deinit(struct known_modules *modules)
{
    vec_each(module, &modules->all)
        destroy_module(*module);
    vec_deinit(&modules->all);
    int_map_deinit(&modules->by_handle);
    int_map_deinit(&modules->by_key);
    strings_deinit(&modules->keys);
}

static string_id key_of(struct known_modules *modules, struct module_ref ref)
{
    CLEANUP(free_ptr) char *key = mem_printf("%s\n%s", ref.build_id, ref.path);
    return strings_intern(&modules->keys, key, strlen(key));
}

struct known_module *known_modules_get(struct known_modules *modules, struct module_ref ref)
{
    struct int_map *map = ref.handle ? &modules->by_handle : &modules->by_key;
    uint64_t key = ref.handle ?: key_of(modules, ref);
    struct known_module *module = (struct known_module *)int_map_get(map, key);
    if (module)
        return module;
    module = mem_zeroed(1, sizeof(*module));
    module->ref.name = known_module_keep_text(module, ref.name);
    module->ref.path = known_module_keep_text(module, ref.path);
    module->ref.build_id = known_module_keep_text(module, ref.build_id);
    module->ref.handle = ref.handle;
    vec_push(&modules->all, module);
    int_map_set(map, key, (uintptr_t)module);
    return module;
}

struct known_module *known_modules_find(const struct known_modules *modules, uint32_t handle)
{
    return (struct known_module *)int_map_get(&modules->by_handle, handle);
}

void known_modules_forget(struct known_modules *modules, const struct int_map *in_use)
{
    size_t kept = 0;
    vec_each(module, &modules->all) {
        if ((*module)->is_retired && !int_map_get(in_use, (*module)->ref.handle)) {
            int_map_remove(&modules->by_handle, (*module)->ref.handle);
            destroy_module(*module);
        } else {
            modules->all.data[kept++] = *module;
        }
    }
    modules->all.len = kept;
}
