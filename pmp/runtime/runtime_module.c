#include "pmp/runtime/runtime_module.h"

struct address_range runtime_module_symbol(const struct runtime_module *module, const char *name)
{
    struct export found = exports_find(&module->exports, name);
    if (!found.elf_vaddr && module->may_hide_symbols)
        found = exports_find_hidden(&module->exports, name);
    return (struct address_range){found.elf_vaddr ? found.elf_vaddr + module->bias : 0, found.size};
}

struct address_range runtime_module_extent(const struct runtime_module *module)
{
    const struct elf_file *file = module->exports.file;
    uint64_t end = file->base_vaddr;
    vec_each(segment, &file->segments)
        if (segment->p_type == PT_LOAD && segment->p_vaddr + segment->p_memsz > end)
            end = segment->p_vaddr + segment->p_memsz;
    return (struct address_range){file->base_vaddr + module->bias, end - file->base_vaddr};
}

struct address_range runtime_module_data(const struct runtime_module *module)
{
    struct address_range last = {0};
    vec_each(segment, &module->exports.file->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            last = (struct address_range){segment->p_vaddr + module->bias, segment->p_filesz};
    return last;
}
