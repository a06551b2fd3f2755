#include "pmp/runtime/languages.h"

#include "collapse/base/clock.h"
#include "pmp/runtime/runtimes.h"

static void close_language(const struct language *language)
{
    if (language->tasks)
        language->runtime->tasks->close(language->tasks);
    if (language->state)
        language->runtime->frames->close(language->state);
}

void languages_deinit(struct languages *languages)
{
    vec_each(language, &languages->found)
        close_language(language);
    vec_deinit(&languages->found);
}

static struct runtime_module module_of(const struct mapping *mapping, const struct runtime *runtime)
{
    return (struct runtime_module){
        exports_open(mapping->object->elf), mapping->bias,
        .may_hide_symbols =
            runtime && patterns_match(runtime->modules, path_basename(mapping->object->path))};
}

// Processes share the answer, as they share the object.
static const struct runtime *runtime_in(const struct mapping *mapping)
{
    struct object *object = mapping->object;
    if (object->runtime.is_known)
        return object->runtime.row;
    object->runtime.is_known = true;
    struct runtime_module module = module_of(mapping, NULL);
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        if (!(*runtime)->frames)
            continue;
        module.may_hide_symbols = patterns_match((*runtime)->modules, path_basename(object->path));
        const struct frame_reader *reader = (*runtime)->frames;
        GElf_Shdr header;
        if (reader->section ? elf_file_section(object->elf, reader->section, &header) != NULL
                            : runtime_module_symbol(&module, reader->signature).start != 0)
            return object->runtime.row = *runtime;
    }
    return NULL;
}

static bool is_old(const struct target *target)
{
    struct target_identity process = target_identify(target);
    return process.is_gone || (process.started && time(NULL) - process.started > 2);
}

static void open_language(struct language *language, const struct mapping *mapping,
                          const struct target *target, bool is_first_look, struct notes *notes)
{
    CLEANUP(peek_deinit) struct peek memory = {0};
    CLEANUP(text_deinit) struct text trouble = {0};
    peek_start(&memory, target);
    struct runtime_module module = module_of(mapping, language->runtime);
    const struct frame_reader *reader = language->runtime->frames;
    int64_t now_ns = clock_now_ns();
    language->first_try_ns = language->first_try_ns ?: now_ns;
    module.has_had_time =
        now_ns - language->first_try_ns > NS_PER_S || (is_first_look && is_old(target));
    language->state = reader->open(&module, &memory, &trouble);
    // A runtime may be loaded and never started, so the tries grow rarer.
    int64_t wait_ns = NS_PER_MS + (now_ns - language->first_try_ns) / 8;
    bool is_hopeless = trouble.len && !module.has_had_time;
    language->retry_ns = language->state || is_hopeless ? 0 : now_ns + wait_ns;
    if (trouble.len)
        notes_add(notes, "%s %s: %s", language->runtime->name,
                  reader->loss ?: "frames are not shown, only native ones", trouble.data);
}

static struct language *find(const struct languages *languages, const struct mapping *mapping)
{
    vec_each(language, &languages->found)
        if (language->handle == mapping->object->handle && language->bias == mapping->bias)
            return language;
    return NULL;
}

// V8 maps a part of its file again, beside the code that it generates.
static bool is_second_view(struct address_space *space, const struct mapping *mapping)
{
    uint64_t first_code = UINT64_MAX;
    vec_each(segment, &mapping->object->elf->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_vaddr < first_code)
            first_code = segment->p_vaddr;
    const struct mapping *first = address_space_find(space, mapping->bias + first_code);
    bool has_twin = false;
    vec_each(other, &space->mappings)
        has_twin |= other->object == mapping->object &&
                    address_space_find(space, other->start)->bias != mapping->bias;
    return has_twin && !(first && first->object == mapping->object);
}

static bool has_retry_due(const struct languages *languages)
{
    vec_each(language, &languages->found)
        if (language->retry_ns && language->retry_ns <= clock_now_ns())
            return true;
    return false;
}

void languages_update(struct languages *languages, struct address_space *space,
                      const struct target *target, struct notes *notes)
{
    if (languages->maps_read_ns == space->read_ns &&
        languages->program_seen_ns == space->program_seen_ns && !has_retry_due(languages))
        return;
    bool is_first_look = !languages->maps_read_ns;
    if (languages->program_seen_ns != space->program_seen_ns)
        languages_deinit(languages);
    struct languages now = {.maps_read_ns = space->read_ns,
                            .program_seen_ns = space->program_seen_ns};
    vec_each(mapping, &space->mappings) {
        if (!address_space_find(space, mapping->start)->has_bias || !runtime_in(mapping) ||
            find(&now, mapping) || is_second_view(space, mapping))
            continue;
        struct language *known = find(languages, mapping);
        struct language language =
            known ? *known
                  : (struct language){runtime_in(mapping), mapping->object->handle,
                                      .bias = mapping->bias};
        if (known)
            known->state = known->tasks = NULL;
        if (!known || language.retry_ns)
            open_language(&language, mapping, target, is_first_look, notes);
        vec_push(&now.found, language);
    }
    languages_deinit(languages);
    *languages = now;
}

static void open_tasks(struct language *language, const struct mapping *mapping,
                       const struct target *target, struct notes *notes)
{
    CLEANUP(peek_deinit) struct peek memory = {0};
    CLEANUP(text_deinit) struct text trouble = {0};
    peek_start(&memory, target);
    struct runtime_module module = module_of(mapping, language->runtime);
    const struct task_reader *reader = language->runtime->tasks;
    int64_t now_ns = clock_now_ns(), age_ns = now_ns - language->first_try_ns;
    module.has_had_time = age_ns > NS_PER_S || is_old(target);
    language->tasks = reader->open(language->state, &module, &memory, &trouble);
    language->tasks_retry_ns = now_ns + age_ns / 8;
    if (trouble.len)
        notes_add(notes, "%s are not shown: %s", reader->plural, trouble.data);
}

void languages_open_tasks(struct languages *languages, struct address_space *space,
                          const struct target *target, struct notes *notes)
{
    vec_each(language, &languages->found) {
        if (!language->state || !language->runtime->tasks || language->tasks ||
            clock_now_ns() < language->tasks_retry_ns)
            continue;
        vec_each(mapping, &space->mappings) {
            if (mapping->has_bias && find(languages, mapping) == language) {
                open_tasks(language, mapping, target, notes);
                break;
            }
        }
    }
}

bool languages_are_any(const struct languages *languages)
{
    vec_each(language, &languages->found)
        if (language->state)
            return true;
    return false;
}

bool languages_need_stillness(const struct languages *languages)
{
    vec_each(language, &languages->found)
        if (language->state && language->runtime->frames->needs_stillness)
            return true;
    return false;
}

bool languages_have_tasks(const struct languages *languages)
{
    vec_each(language, &languages->found)
        if (language->state && language->runtime->tasks)
            return true;
    return false;
}

bool languages_name_threads(const struct languages *languages)
{
    vec_each(language, &languages->found)
        if (language->state && language->runtime->frames->list_thread_names)
            return true;
    return false;
}

void languages_list_thread_names(const struct languages *languages, const struct target *target,
                                 struct thread_name_visitor visitor)
{
    CLEANUP(peek_deinit) struct peek memory = {0};
    peek_start(&memory, target);
    vec_each(language, &languages->found)
        if (language->state && language->runtime->frames->list_thread_names)
            language->runtime->frames->list_thread_names(language->state, &memory, visitor);
}

bool languages_explain_locks(const struct languages *languages)
{
    vec_each(language, &languages->found)
        if (language->state && language->runtime->frames->explain_lock)
            return true;
    return false;
}

struct language_lock languages_explain_lock(const struct languages *languages, struct peek *memory,
                                            struct lock_question question,
                                            const struct runtime **runtime)
{
    struct language_lock lock = {0};
    vec_each(language, &languages->found) {
        if (lock.words || !language->state || !language->runtime->frames->explain_lock)
            continue;
        bool needs_search = lock.needs_search;
        peek_take_failure(memory);
        lock = language->runtime->frames->explain_lock(language->state, memory, question);
        lock.needs_search |= needs_search && !lock.words;
        *runtime = language->runtime;
    }
    return lock;
}
