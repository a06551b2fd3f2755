#include "pmp/runtime/runtimes.h"

#include "pmp/runtime/rows.h"

// Where two could claim one name, the earlier wins.
const struct runtime *const runtimes[] = {
    &c_runtime,      &cxx_runtime,  &rust_runtime, &go_runtime,   &python_runtime,
    &erlang_runtime, &node_runtime, &java_runtime, &lisp_runtime, &dotnet_runtime,
    &ruby_runtime,   &perl_runtime, &php_runtime,  NULL,
};

_Static_assert(ARRAY_LEN(runtimes) - 1 <= MOST_RUNTIMES, "each row needs a bit of a runtime_set");

runtime_set runtimes_of_module(const char *name)
{
    for (size_t row = 0; runtimes[row]; row++)
        if (patterns_match(runtimes[row]->modules, name))
            return 1u << row;
    return 0;
}

const struct runtime *runtime_of_frame(const struct profile *profile, const struct frame *frame)
{
    const char *module = profile_text(profile, profile->modules.data[frame->module].name);
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        const char *own = (*runtime)->frames_module;
        // Folded text has only names.
        if (own && (strcmp(module, own) == 0 ||
                    patterns_match((*runtime)->frame_files, profile_text(profile, frame->file)) ||
                    (!*module &&
                     patterns_match((*runtime)->frame_names, profile_text(profile, frame->name)))))
            return *runtime;
    }
    return NULL;
}

static runtime_set runtimes_loaded(struct address_space *space)
{
    if (space->runtimes.as_of_ns == space->read_ns)
        return space->runtimes.set;
    space->runtimes.as_of_ns = space->read_ns;
    space->runtimes.set = 0;
    vec_each(mapping, &space->mappings)
        if (mapping->object)
            space->runtimes.set |= runtimes_of_module(path_basename(mapping->object->path));
    return space->runtimes.set;
}

struct runtime_step runtimes_step(struct address_space *space, const struct runtime_frame *frame,
                                  enum runtime_turn turn)
{
    runtime_set loaded = runtimes_loaded(space);
    for (size_t row = 0; runtimes[row]; row++) {
        if (!runtimes[row]->steps[turn] || !(loaded >> row & 1))
            continue;
        struct runtime_step step = runtimes[row]->steps[turn](frame);
        if (step.kind != STEP_UNKNOWN)
            return step;
    }
    return (struct runtime_step){.kind = STEP_UNKNOWN};
}

bool runtimes_link_frames(struct address_space *space)
{
    runtime_set loaded = runtimes_loaded(space);
    for (size_t row = 0; runtimes[row]; row++)
        if (runtimes[row]->links_frames && loaded >> row & 1)
            return true;
    return false;
}

struct source_frame runtimes_parse_map_name(char *name, struct text *buffer)
{
    struct source_frame frame = {.function = name};
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        if ((*runtime)->parse_map_name && (*runtime)->parse_map_name(name, buffer, &frame))
            break;
    return frame;
}

struct function_table function_table_open(const struct elf_file *file)
{
    struct function_table none = {0};
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        const struct function_table_reader *reader = (*runtime)->function_table;
        void *content = reader ? reader->open(file) : NULL;
        GElf_Shdr header;
        if (content)
            return (struct function_table){reader, content, NULL};
        if (reader && elf_file_section(file, reader->section, &header))
            none.trouble = reader->trouble;
    }
    return none;
}

void function_table_close(struct function_table *table)
{
    if (table->reader)
        table->reader->close(table->content);
    *table = (struct function_table){0};
}

struct runtime_step function_table_step_at(const struct function_table *table, uint64_t elf_vaddr)
{
    return table->reader ? table->reader->step_at(table->content, elf_vaddr)
                         : (struct runtime_step){.kind = STEP_UNKNOWN};
}

struct resolution function_table_resolve(struct function_table *table, uint64_t elf_vaddr)
{
    return table->reader ? table->reader->resolve(table->content, elf_vaddr)
                         : (struct resolution){0};
}
