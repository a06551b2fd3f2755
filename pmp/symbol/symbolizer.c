#include "pmp/symbol/symbolizer.h"

#include "collapse/base/clock.h"
#include "collapse/base/text.h"
#include "pmp/object/object.h"
#include "pmp/symbol/debuginfod.h"
#include "pmp/symbol/naming_jobs.h"
#include "pmp/symbol/perf_map.h"

#include <inttypes.h>
#include <sys/stat.h>

// A module is shared among processes only if each gets enough to repay opening it again.
enum { MIN_SHARE = 400, MAX_SHARES = 4, MAX_KEPT_PROCESSES = 8, DOWNLOAD_WIDTH = 4 };

struct known_module {
    struct module_ref ref; // its strings are the symbolizer's
    struct address_names code, data;
    VEC(uint64_t) wanted; // during one call
    struct naming_process *process;
    struct stat map_status; // of the perf map that `code` came from
    bool has_note, has_crashed;
};

struct symbolizer {
    struct symbolizer_config config;
    struct notes *notes;
    struct strings keys; // key N is that of modules.data[N - 1]
    struct strings texts;
    VEC(struct known_module *) modules;
    size_t kept_processes;
    int64_t download_limit_ns;

    // The last module that profile_resolve asked about.
    struct module_ref last_ref;
    struct known_module *last;
};

typedef VEC(struct naming_job) job_list;

struct symbolizer *symbolizer_create(struct symbolizer_config config, struct notes *notes)
{
    struct symbolizer *symbolizer = mem_zeroed(1, sizeof(*symbolizer));
    *symbolizer = (struct symbolizer){
        .config = config,
        .notes = notes,
        .download_limit_ns = config.offline ? 0 : debuginfod_time_limit_ns(),
    };
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    vec_each(module, &symbolizer->modules) {
        naming_process_destroy((*module)->process);
        address_names_deinit(&(*module)->code);
        address_names_deinit(&(*module)->data);
        vec_deinit(&(*module)->wanted);
        free(*module);
    }
    vec_deinit(&symbolizer->modules);
    strings_deinit(&symbolizer->keys);
    strings_deinit(&symbolizer->texts);
    free(symbolizer);
}

static const char *keep_clean(struct symbolizer *symbolizer, const char *text)
{
    CLEANUP(text_deinit) struct text clean = {0};
    text_append_clean(&clean, text ?: "", strlen(text ?: ""));
    return strings_text(&symbolizer->texts,
                        strings_intern(&symbolizer->texts, text_str(&clean), clean.len));
}

static struct known_module *module_of(struct symbolizer *symbolizer, struct module_ref ref)
{
    CLEANUP(free_ptr)
    char *key = mem_printf("%" PRIu32 "\n%s\n%s", ref.handle, ref.build_id, ref.path);
    string_id id = strings_intern(&symbolizer->keys, key, strlen(key));
    if (id > symbolizer->modules.len) {
        struct known_module *module = mem_zeroed(1, sizeof(*module));
        module->ref =
            (struct module_ref){keep_clean(symbolizer, ref.name), keep_clean(symbolizer, ref.path),
                                keep_clean(symbolizer, ref.build_id), ref.handle};
        vec_push(&symbolizer->modules, module);
    }
    return symbolizer->modules.data[id - 1];
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

// Leaves in `wanted` only the addresses that are not known yet, sorted and each once.
static struct addresses keep_unknown(struct known_module *module, const struct address_names *names)
{
    size_t kept = 0;
    uint64_t *wanted = module->wanted.data;
    for (size_t i = 0; i < module->wanted.len; i++)
        if (!address_names_has(names, wanted[i]))
            wanted[kept++] = wanted[i];
    module->wanted.len = kept;
    vec_sort(&module->wanted, compare_addresses);
    kept = 0;
    for (size_t i = 0; i < module->wanted.len; i++)
        if (!kept || wanted[kept - 1] != wanted[i])
            wanted[kept++] = wanted[i];
    return (struct addresses){wanted, kept};
}

static void keep_jit_name(void *context, size_t index, struct source_frame frame)
{
    struct known_module *module = context;
    address_names_set(&module->code, module->wanted.data[index],
                      (struct resolution){.frames = &frame, .count = 1});
}

static void name_jit_code(struct known_module *module, int map_fd)
{
    struct stat now = {0}, *then = &module->map_status;
    if (map_fd >= 0)
        fstat(map_fd, &now);
    if (now.st_ino != then->st_ino || now.st_size != then->st_size ||
        memcmp(&now.st_mtim, &then->st_mtim, sizeof(now.st_mtim)) != 0)
        address_names_deinit(&module->code);
    *then = now;
    struct addresses wanted = keep_unknown(module, &module->code);
    for (size_t i = 0; i < wanted.len; i++)
        keep_jit_name(module, i, (struct source_frame){.function = JIT_NAME});
    if (map_fd >= 0 && wanted.len)
        perf_map_search(map_fd, wanted, keep_jit_name, module);
}

static size_t share_count(const struct symbolizer *symbolizer, size_t address_count)
{
    // Shares would each download the debug file, or each have to be kept.
    if (symbolizer->download_limit_ns || symbolizer->config.offline)
        return 1;
    size_t count = address_count / MIN_SHARE, cpus = naming_cpu_count();
    count = count < cpus ? count : cpus;
    return count < MAX_SHARES ? count ?: 1 : MAX_SHARES;
}

static void add_jobs(struct symbolizer *symbolizer, struct known_module *module,
                     enum symbol_kind kind, job_list *jobs)
{
    struct symbolizer_config config = symbolizer->config;
    struct symbol_source source = module->ref.handle && config.source_of
                                      ? config.source_of(config.context, module->ref.handle)
                                      : (struct symbol_source){.fd = -1, .root_fd = -1};
    if (source.is_jit && kind == SYMBOL_CODE)
        name_jit_code(module, source.fd);
    if (source.is_jit || module->has_crashed || (source.fd < 0 && !*module->ref.build_id))
        return;

    struct naming_job job = {
        .source = {module->ref, source.fd,
                   .search = {source.root_fd, config.debug_dirs, config.debug_dir_count, NULL}},
        .kind = kind,
        .owner = module,
        .names = kind == SYMBOL_CODE ? &module->code : &module->data,
        .process = module->process,
    };
    struct addresses wanted = keep_unknown(module, job.names);
    if (!wanted.len)
        return;
    for (size_t i = 0; i < wanted.len; i++)
        address_names_set(job.names, wanted.data[i], (struct resolution){0});
    job.may_keep_process =
        job.process || (config.offline && symbolizer->kept_processes < MAX_KEPT_PROCESSES);
    symbolizer->kept_processes += job.may_keep_process && !job.process;
    job.addresses = wanted;
    job.source.share_count = share_count(symbolizer, wanted.len);
    for (; job.source.share < job.source.share_count; job.source.share++)
        vec_push(jobs, job);
}

static void close_job(struct symbolizer *symbolizer, const struct naming_job *job)
{
    struct known_module *module = job->owner;
    module->process = job->process;
    symbolizer->kept_processes -= job->may_keep_process && !job->process;
    if (job->trouble && !module->has_note)
        notes_add(symbolizer->notes, "%s: %s",
                  *module->ref.path ? module->ref.path : module->ref.name,
                  keep_clean(symbolizer, job->trouble));
    module->has_note |= job->trouble != NULL;
    module->has_crashed |= job->has_crashed;
    free(job->trouble);
}

static int compare_jobs(const void *a, const void *b)
{
    return COMPARE(((const struct naming_job *)b)->addresses.len,
                   ((const struct naming_job *)a)->addresses.len);
}

// Looks up each module's `wanted` addresses.
static void name_wanted(struct symbolizer *symbolizer, enum symbol_kind kind)
{
    CLEANUP(vec_deinit) job_list jobs = {0};
    vec_each(module, &symbolizer->modules) {
        if ((*module)->wanted.len)
            add_jobs(symbolizer, *module, kind, &jobs);
        (*module)->wanted.len = 0;
    }
    vec_sort(&jobs, compare_jobs);

    int64_t limit_ns = symbolizer->download_limit_ns;
    int64_t deadline_ns = limit_ns ? clock_now_ns() + limit_ns : 0;
    vec_each(job, &jobs)
        job->source.download_deadline_ns = deadline_ns;
    size_t width = naming_cpu_count();
    naming_jobs_run(jobs.data, jobs.len,
                    limit_ns && width < DOWNLOAD_WIDTH ? DOWNLOAD_WIDTH : width, symbolizer->notes);
    vec_each(job, &jobs)
        close_job(symbolizer, job);
    // A server that has used up its time is not asked again.
    if (clock_now_ns() >= deadline_ns)
        symbolizer->download_limit_ns = 0;
}

static struct resolution resolve(void *context, struct module_ref ref, uint64_t address)
{
    struct symbolizer *symbolizer = context;
    struct module_ref last = symbolizer->last_ref;
    if (ref.path != last.path || ref.build_id != last.build_id || ref.handle != last.handle)
        symbolizer->last = module_of(symbolizer, ref);
    symbolizer->last_ref = ref;
    return address_names_get(&symbolizer->last->code, address);
}

struct profile *symbolizer_name(struct symbolizer *symbolizer, const struct profile *profile)
{
    CLEANUP(free_ptr)
    struct known_module **modules = mem_zeroed(profile->modules.len, sizeof(*modules));
    vec_each(frame, &profile->frames) {
        if (frame->kind != FRAME_UNNAMED || !frame->has_address || !frame->module)
            continue;
        struct module module = profile->modules.data[frame->module];
        if (!modules[frame->module])
            modules[frame->module] =
                module_of(symbolizer, (struct module_ref){profile_text(profile, module.name),
                                                          profile_text(profile, module.path),
                                                          profile_text(profile, module.build_id),
                                                          module.handle});
        vec_push(&modules[frame->module]->wanted, frame->address);
    }
    name_wanted(symbolizer, SYMBOL_CODE);
    symbolizer->last_ref = (struct module_ref){0};
    return profile_resolve(profile, (struct resolver){resolve, symbolizer});
}

struct data_symbol symbolizer_find_data(struct symbolizer *symbolizer, struct module_ref ref,
                                        uint64_t address)
{
    struct known_module *module = module_of(symbolizer, ref);
    vec_push(&module->wanted, address);
    name_wanted(symbolizer, SYMBOL_DATA);
    struct resolution found = address_names_get(&module->data, address);
    return found.count ? (struct data_symbol){keep_clean(symbolizer, found.frames->function),
                                              address - found.start}
                       : (struct data_symbol){0};
}
