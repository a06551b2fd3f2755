#include "pmp/symbol/symbolizer.h"

#include "pmp/object/frame_table.h"
#include "pmp/symbol/answers.h"
#include "pmp/symbol/debug_file.h"
#include "pmp/symbol/demangle.h"
#include "pmp/symbol/perf_map.h"
#include "pmp/symbol/symbol_table.h"

#include <unistd.h>

struct symbolizer {
    struct symbolizer_config config;
    struct notes *notes;
    struct answers answers;
};

struct symbolizer *symbolizer_create(struct symbolizer_config config, struct notes *notes)
{
    struct symbolizer *symbolizer = mem_zeroed(1, sizeof(*symbolizer));
    *symbolizer = (struct symbolizer){.config = config, .notes = notes};
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (symbolizer)
        answers_deinit(&symbolizer->answers);
    free(symbolizer);
}

static void keep_jit_name(void *answers, size_t index, struct source_frame frame)
{
    answers_set(answers, index, (struct resolution){.frames = &frame, .count = 1});
}

static struct resolution look_up(struct symbolizer *symbolizer, struct module_ref module,
                                 uint64_t address, enum symbol_kind kind)
{
    struct symbolizer_config config = symbolizer->config;
    struct symbol_source source = module.handle ? config.source_of(config.context, module.handle)
                                                : (struct symbol_source){-1, -1, false};
    if (source.is_jit) {
        keep_jit_name(&symbolizer->answers, 0, (struct source_frame){.function = JIT_NAME});
        perf_map_search(source.fd, (struct addresses){&address, 1}, keep_jit_name,
                        &symbolizer->answers);
        return answers_get(&symbolizer->answers, 0);
    }
    struct debug_search search = {source.root_fd, config.debug_dirs, config.debug_dir_count};
    CLEANUP(close_fd)
    int fd =
        module.handle ? dup(source.fd) : module_file_open(module.build_id, module.path, search);
    CLEANUP(elf_file_close_at_exit) struct elf_file *file = NULL, *debug = NULL;
    error_destroy(elf_file_open(fd, &file));
    if (!file)
        return (struct resolution){0};
    CLEANUP(close_fd) int debug_fd = debug_file_open(file, module.path, search);
    error_destroy(elf_file_open(debug_fd, &debug));
    address += file->base_vaddr;
    struct symbol_match match = {0};
    error_destroy(symbol_table_match(file, kind, (struct addresses){&address, 1}, &match));
    if (debug)
        error_destroy(symbol_table_match(debug, kind, (struct addresses){&address, 1}, &match));
    if (!match.covering.name) {
        CLEANUP(frame_table_destroy_at_exit) struct frame_table *table = frame_table_create(file);
        struct frame_entry entry = {0};
        bool found = frame_table_find(table, address, &entry);
        return (struct resolution){.has_start = found, .start = entry.start - file->base_vaddr};
    }
    CLEANUP(free_ptr) char *name = demangle(match.covering.name);
    answers_set(&symbolizer->answers, 0,
                (struct resolution){&(struct source_frame){.function = name}, 1, true,
                                    match.covering.elf_vaddr - file->base_vaddr});
    return answers_get(&symbolizer->answers, 0);
}

static struct resolution resolve(void *symbolizer, struct module_ref module, uint64_t address)
{
    return look_up(symbolizer, module, address, SYMBOL_CODE);
}

struct profile *symbolizer_name(struct symbolizer *symbolizer, const struct profile *profile)
{
    return profile_resolve(profile, (struct resolver){resolve, symbolizer});
}

struct data_symbol symbolizer_find_data(struct symbolizer *symbolizer, struct module_ref module,
                                        uint64_t address)
{
    struct resolution found = look_up(symbolizer, module, address, SYMBOL_DATA);
    return found.count ? (struct data_symbol){found.frames->function, address - found.start}
                       : (struct data_symbol){0};
}
