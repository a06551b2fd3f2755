#include "pmp/symbol/symbolizer.h"

#include "collapse/base/clock.h"
#include "pmp/symbol/debuginfod.h"
#include "pmp/symbol/kept_files.h"
#include "pmp/symbol/known_modules.h"
#include "pmp/symbol/perf_map.h"

#include <sys/stat.h>

// A module is shared among processes only if each gets enough to repay opening it again.
enum { MIN_SHARE = 400, MAX_SHARES = 4, MAX_KEPT_PROCESSES = 8, DOWNLOAD_WIDTH = 4 };

typedef VEC(struct known_module *) module_list;

struct symbolizer {
    struct symbolizer_config config;
    struct notes *notes;
    struct known_modules modules;
    module_list wanting; // those with wanted addresses
    VEC(struct wanted_variable {
        struct known_module *module;
        uint64_t address;
    }) wanted_variables;
    size_t kept_processes;
    int64_t download_limit_ns;

    // The last module that profile_resolve asked about.
    struct module_ref last_ref;
    struct known_module *last;
};

typedef VEC(struct naming_job) job_list;

struct object_files symbol_source_in_store(void *store, uint32_t handle)
{
    return object_store_files(store, handle);
}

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
    known_modules_deinit(&symbolizer->modules);
    vec_deinit(&symbolizer->wanting);
    vec_deinit(&symbolizer->wanted_variables);
    free(symbolizer);
}

static struct known_module *module_in(struct symbolizer *symbolizer, const struct profile *profile,
                                      module_id id)
{
    return known_modules_get(&symbolizer->modules, profile_module_ref(profile, id));
}

static void want(struct symbolizer *symbolizer, struct known_module *module, uint64_t address)
{
    if (!module->wanted.len)
        vec_push(&symbolizer->wanting, module);
    vec_push(&module->wanted, address);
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

static size_t share_count(const struct symbolizer *symbolizer, size_t address_count,
                          bool may_download)
{
    // Shares would each download the debug file, or each have to be kept.
    if (may_download || symbolizer->config.offline)
        return 1;
    size_t count = address_count / MIN_SHARE, cpus = naming_cpu_count();
    count = count < cpus ? count : cpus;
    return count < MAX_SHARES ? count ?: 1 : MAX_SHARES;
}

static struct object_files files_of(const struct symbolizer *symbolizer,
                                    const struct known_module *module)
{
    struct symbolizer_config config = symbolizer->config;
    return module->ref.handle && config.source_of && !module->is_retired
               ? config.source_of(config.context, module->ref.handle)
               : (struct object_files){.fd = -1, .root_fd = -1};
}

static struct module_source source_for(const struct symbolizer *symbolizer,
                                       const struct known_module *module, struct object_files files)
{
    struct symbolizer_config config = symbolizer->config;
    return (struct module_source){
        module->ref, files.fd,
        .search = {files.root_fd, config.debug_dirs, config.debug_dir_count, NULL},
        .share_count = 1};
}

// A retired module is looked for by its build id, as that of a saved profile is.
static void add_download_job(struct symbolizer *symbolizer, struct known_module *module,
                             job_list *jobs)
{
    if (module->awaits_download.len)
        vec_push(jobs, (struct naming_job){
                           .source = source_for(symbolizer, module, files_of(symbolizer, module)),
                           .kind = SYMBOL_CODE,
                           .addresses = {module->awaits_download.data, module->awaits_download.len},
                           .names = &module->downloaded,
                           .owner = module,
                       });
}

static bool has_source(struct resolution found)
{
    return found.count && found.frames->file && *found.frames->file;
}

// The debug file alone lacks some of the module's own names, such as those of its PLT.
static void adopt_downloaded(struct known_module *module)
{
    vec_each(address, &module->awaits_download) {
        struct resolution found = address_names_get(&module->downloaded, *address);
        if (has_source(found) || (found.count && !address_names_get(&module->code, *address).count))
            address_names_set(&module->code, *address, found);
    }
    address_names_deinit(&module->downloaded);
    vec_deinit(&module->awaits_download);
}

static void add_jobs(struct symbolizer *symbolizer, struct known_module *module,
                     enum symbol_kind kind, bool may_download, job_list *jobs)
{
    if (module->is_retired) {
        if (may_download)
            add_download_job(symbolizer, module, jobs);
        return;
    }
    struct object_files files = files_of(symbolizer, module);
    if (files.is_jit && kind == SYMBOL_CODE)
        name_jit_code(module, files.fd);
    if (files.is_jit || module->has_crashed || (files.fd < 0 && !*module->ref.build_id))
        return;

    struct naming_job job = {
        .source = source_for(symbolizer, module, files),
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
    symbolizer->kept_processes -= job.process != NULL;
    job.may_keep_process = symbolizer->config.offline && !module->is_retiring &&
                           symbolizer->kept_processes < MAX_KEPT_PROCESSES;
    symbolizer->kept_processes += job.may_keep_process;
    job.addresses = wanted;
    job.source.share_count = share_count(symbolizer, wanted.len, may_download);
    for (; job.source.share < job.source.share_count; job.source.share++)
        vec_push(jobs, job);
}

// For a job that had no right to download. Trouble may be a missing part of the debug information.
static void put_off_download(struct known_module *module, const struct naming_job *job)
{
    if (!*module->ref.build_id || module->awaits_download.len)
        return;
    for (size_t i = 0; !job->trouble && i < job->addresses.len; i++)
        if (has_source(address_names_get(job->names, job->addresses.data[i])))
            return;
    for (size_t i = 0; i < job->addresses.len; i++)
        vec_push(&module->awaits_download, job->addresses.data[i]);
}

static void close_job(struct symbolizer *symbolizer, const struct naming_job *job)
{
    struct known_module *module = job->owner;
    module->process = job->process;
    symbolizer->kept_processes -= job->may_keep_process && !job->process;
    if (job->trouble && !module->has_note)
        notes_add(symbolizer->notes, "%s: %s",
                  *module->ref.path ? module->ref.path : module->ref.name,
                  known_module_keep_text(module, job->trouble));
    module->has_note |= job->trouble != NULL;
    module->has_crashed |= job->has_crashed;
    free(job->trouble);
    if (module->is_retired)
        adopt_downloaded(module);
}

static int compare_jobs(const void *a, const void *b)
{
    return COMPARE(((const struct naming_job *)b)->addresses.len,
                   ((const struct naming_job *)a)->addresses.len);
}

// Looks up each module's `wanted` addresses. Downloads may take `limit_ns` in all.
static void name_wanted(struct symbolizer *symbolizer, enum symbol_kind kind, int64_t limit_ns)
{
    CLEANUP(vec_deinit) job_list jobs = {0};
    vec_each(module, &symbolizer->wanting)
        add_jobs(symbolizer, *module, kind, limit_ns, &jobs);
    vec_sort(&jobs, compare_jobs);

    int64_t deadline_ns = limit_ns ? clock_now_ns() + limit_ns : 0;
    vec_each(job, &jobs)
        job->source.download_deadline_ns = deadline_ns;
    size_t width = naming_cpu_count();
    naming_jobs_run(jobs.data, jobs.len,
                    limit_ns && width < DOWNLOAD_WIDTH ? DOWNLOAD_WIDTH : width, symbolizer->notes);
    vec_each(job, &jobs) {
        if (!limit_ns && symbolizer->download_limit_ns && kind == SYMBOL_CODE)
            put_off_download(job->owner, job);
        close_job(symbolizer, job);
    }
    vec_each(module, &symbolizer->wanting)
        vec_deinit(&(*module)->wanted);
    symbolizer->wanting.len = 0;
    // A server that has used up its time is not asked again.
    if (limit_ns && clock_now_ns() >= deadline_ns)
        symbolizer->download_limit_ns = 0;
}

static void end_process(struct symbolizer *symbolizer, struct known_module *module)
{
    symbolizer->kept_processes -= module->process != NULL;
    naming_process_destroy(module->process);
    module->process = NULL;
}

// No target holds a debug file, so nothing else tells when one is in the way.
static void end_harmful_processes(struct symbolizer *symbolizer)
{
    vec_each(it, &symbolizer->modules.all) {
        struct known_module *module = *it;
        if (module->process &&
            kept_files_do_harm(naming_process_id(module->process),
                               source_for(symbolizer, module, files_of(symbolizer, module))))
            end_process(symbolizer, module);
    }
}

static struct resolution resolve(void *context, struct module_ref ref, uint64_t address)
{
    struct symbolizer *symbolizer = context;
    struct module_ref last = symbolizer->last_ref;
    if (ref.path != last.path || ref.build_id != last.build_id || ref.handle != last.handle)
        symbolizer->last = known_modules_get(&symbolizer->modules, ref);
    symbolizer->last_ref = ref;
    return address_names_get(&symbolizer->last->code, address);
}

static struct resolution resolve_variable(void *context, struct module_ref ref, uint64_t address)
{
    struct symbolizer *symbolizer = context;
    return address_names_get(&known_modules_get(&symbolizer->modules, ref)->data, address);
}

// With `handles`, only those in its modules.
static void want_variables(struct symbolizer *symbolizer, const struct profile *profile,
                           const struct int_map *handles)
{
    vec_each(awaited, &profile->awaited) {
        if (!awaited->module ||
            (handles && !int_map_get(handles, profile->modules.data[awaited->module].handle)))
            continue;
        struct known_module *module = module_in(symbolizer, profile, awaited->module);
        if (!address_names_has(&module->data, awaited->module_offset))
            vec_push(&symbolizer->wanted_variables,
                     (struct wanted_variable){module, awaited->module_offset});
    }
}

static void name_variables(struct symbolizer *symbolizer, int64_t limit_ns)
{
    vec_each(variable, &symbolizer->wanted_variables)
        if (!variable->module->is_retired)
            want(symbolizer, variable->module, variable->address);
    symbolizer->wanted_variables.len = 0;
    if (symbolizer->wanting.len)
        name_wanted(symbolizer, SYMBOL_DATA, limit_ns);
}

static bool needs_name(const struct frame *frame)
{
    return frame->kind == FRAME_UNNAMED && frame->has_address && frame->module;
}

struct profile *symbolizer_name(struct symbolizer *symbolizer, const struct profile *profile)
{
    CLEANUP(free_ptr)
    struct known_module **modules = mem_zeroed(profile->modules.len, sizeof(*modules));
    vec_each(frame, &profile->frames) {
        if (!needs_name(frame))
            continue;
        if (!modules[frame->module])
            modules[frame->module] = module_in(symbolizer, profile, frame->module);
        want(symbolizer, modules[frame->module], frame->address);
    }
    name_wanted(symbolizer, SYMBOL_CODE, symbolizer->download_limit_ns);
    want_variables(symbolizer, profile, NULL);
    name_variables(symbolizer, symbolizer->download_limit_ns);
    end_harmful_processes(symbolizer);
    symbolizer->last_ref = (struct module_ref){0};
    return profile_resolve(profile, (struct resolver){resolve, symbolizer, resolve_variable});
}

void symbolizer_want(struct symbolizer *symbolizer, const struct int_map *handles,
                     const struct profile *profile, frame_id first, frame_id end)
{
    for (frame_id id = first; id < end; id++) {
        const struct frame *frame = &profile->frames.data[id];
        if (needs_name(frame) && int_map_get(handles, profile->modules.data[frame->module].handle))
            want(symbolizer, module_in(symbolizer, profile, frame->module), frame->address);
    }
    want_variables(symbolizer, profile, handles);
}

void symbolizer_retire(struct symbolizer *symbolizer, const struct int_map *handles)
{
    vec_each(module, &symbolizer->wanting)
        (*module)->is_retiring = true;
    name_wanted(symbolizer, SYMBOL_CODE, 0);
    name_variables(symbolizer, 0);
    for (size_t i = 0; i < handles->capacity; i++) {
        struct int_entry entry = handles->entries[i];
        struct known_module *module =
            entry.value ? known_modules_find(&symbolizer->modules, entry.key) : NULL;
        if (module) {
            end_process(symbolizer, module);
            module->is_retired = true;
        }
    }
}

void symbolizer_forget(struct symbolizer *symbolizer, const struct int_map *in_use)
{
    known_modules_forget(&symbolizer->modules, in_use);
}

struct data_symbol symbolizer_find_data(struct symbolizer *symbolizer, struct module_ref ref,
                                        uint64_t address)
{
    struct known_module *module = known_modules_get(&symbolizer->modules, ref);
    want(symbolizer, module, address);
    name_wanted(symbolizer, SYMBOL_DATA, symbolizer->download_limit_ns);
    struct resolution found = address_names_get(&module->data, address);
    return found.count
               ? (struct data_symbol){known_module_keep_text(module, found.frames->function),
                                      address - found.start}
               : (struct data_symbol){0};
}
