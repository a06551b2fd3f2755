#include "pmp/core/core_modules.h"

#include "collapse/base/clock.h"
#include "collapse/base/intern.h"
#include "pmp/core/same_build.h"
#include "pmp/object/image_copy.h"
#include "pmp/symbol/debug_file.h"
#include "pmp/symbol/debuginfod.h"
#include "pmp/symbol/elf_contents.h"
#include "pmp/symbol/owned_elf.h"
#include "pmp/target/safe_open.h"

#include <fcntl.h>

enum { MOST_MODULES = 8192 };

struct hunt {
    const struct core_file *core;
    struct core_search search;
    int root_fd;
    int64_t download_deadline_ns;
    struct notes *notes;
};

static struct elf_file *read_head(const struct core_file *core, uint64_t addr)
{
    uint8_t bytes[CORE_HEAD_SIZE];
    size_t size = core_file_read(core, addr, bytes, sizeof(bytes));
    if (size < sizeof(bytes) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return NULL;
    CLEANUP(close_fd) int fd = image_copy_head((struct bytes){bytes, size});
    struct elf_file *head = NULL;
    error_destroy(elf_file_open(fd, &head));
    if (head)
        elf_file_detach(head);
    return head;
}

static struct core_module module_of(const char *recorded_path)
{
    static const char deleted[] = " (deleted)";
    bool is_deleted = text_ends_with(recorded_path, deleted);
    size_t len = strlen(recorded_path) - (is_deleted ? strlen(deleted) : 0);
    return (struct core_module){
        .path = mem_copy(recorded_path, len), .is_deleted = is_deleted, .image_fd = -1};
}

// A library may be replaced and loaded again, so one path can stand for several builds.
static bool is_another_build(const struct core_module *module, const struct elf_file *head)
{
    return module->head && head && *head->build_id &&
           strcmp(module->head->build_id, head->build_id) != 0;
}

static void list_modules(struct core_modules *modules, const struct core_file *core)
{
    CLEANUP(strings_deinit) struct strings paths = {0};
    CLEANUP(int_map_deinit) struct int_map latest_by_path = {0};
    uint64_t headers_addr = program_start_decode(core->notes.auxiliary_vector).headers_addr;
    size_t heads = 0;
    modules->by_range = mem_zeroed(core->notes.file_ranges.len, sizeof(*modules->by_range));
    vec_each(range, &core->notes.file_ranges) {
        string_id path = strings_intern(&paths, range->path, strlen(range->path));
        size_t row = int_map_get(&latest_by_path, path);
        struct elf_file *head =
            range->file_offset || heads == MOST_MODULES ? NULL : read_head(core, range->start);
        heads += head != NULL;
        bool is_new = !row || is_another_build(&modules->all.data[row - 1], head);
        if (is_new) {
            vec_push(&modules->all, module_of(range->path));
            int_map_set(&latest_by_path, path, row = modules->all.len);
        }
        struct core_module *module = &modules->all.data[row - 1];
        modules->by_range[range - core->notes.file_ranges.data] = row - 1;
        module->is_program |= headers_addr - range->start < range->end - range->start;
        if (!module->head && (head || (!range->file_offset && !module->head_addr))) {
            module->head_addr = range->start;
            module->head = head;
        } else {
            elf_file_close(head);
        }
        const struct core_segment *segment = core_file_segment(core, range->start);
        module->has_code |= segment && segment->is_executable;
        module->is_loaded = module->has_code || !is_new;
        module->is_head_lost |= segment && segment->is_executable && !segment->held;
    }
    vec_each(module, &modules->all)
        module->is_head_lost &= !module->head;
}

static void note_other_build(struct core_module *module, const struct elf_file *file,
                             const char *place)
{
    const char *wanted = module->head ? module->head->build_id : "";
    if (module->other_build)
        return;
    module->other_build =
        *wanted ? mem_printf("%s is of another build (%s, not %s), and was not used", place,
                             *file->build_id ? file->build_id : "no build id", wanted)
                : mem_printf("%s is of another build, and was not used", place);
}

// Takes over `fd`. `is_vouched` is set if the user has said that the file is there.
static void try_file(const struct hunt *hunt, struct core_module *module, int fd, const char *place,
                     bool is_vouched)
{
    struct elf_file *file = owned_elf_open(fd);
    enum build_match match = file && !module->found && file_has_code(file)
                                 ? same_build(hunt->core, module->head_addr, module->head, file)
                                 : BUILD_IS_NO_USE;
    if (match == BUILD_DIFFERS)
        note_other_build(module, file, place);
    if (match == BUILD_IS_SAME || match == BUILD_STARTS_ALIKE ||
        (match == BUILD_FITS_MAPPINGS && is_vouched)) {
        module->found = file;
        module->is_unproven = match != BUILD_IS_SAME;
    } else {
        owned_elf_close(file);
    }
}

static void find(const struct hunt *hunt, struct core_module *module)
{
    struct core_search search = hunt->search;
    const char *build_id = module->head ? module->head->build_id : "";
    if (module->is_program && search.exe)
        try_file(hunt, module, safe_open(AT_FDCWD, search.exe), search.exe, true);
    if (!module->found && search.sysroot) {
        CLEANUP(free_ptr)
        char *place =
            mem_printf("%s%s", search.sysroot, module->path + text_ends_with(search.sysroot, "/"));
        try_file(hunt, module, safe_open_in_root(hunt->root_fd, module->path), place,
                 !module->is_deleted);
    }
    if (!module->found)
        try_file(hunt, module, safe_open(AT_FDCWD, module->path), module->path, false);
    struct debug_search by_id = {-1, search.debug_dirs, search.debug_dir_count, NULL};
    if (!module->found)
        module->found = owned_elf_open(module_file_open(build_id, module->path, by_id));
    if (!module->found && hunt->download_deadline_ns)
        module->found = owned_elf_open(
            debuginfod_fetch_code(build_id, hunt->download_deadline_ns, hunt->notes));
}

static void find_image(const struct hunt *hunt, struct core_module *module)
{
    module->image_fd = module->is_deleted ? -1 : safe_open_in_root(hunt->root_fd, module->path);
    module->is_unproven =
        module->image_fd >= 0 && same_image(hunt->core, module->path, module->image_fd);
    if (!module->is_unproven)
        close_fd(&module->image_fd);
}

static struct error *check_exe(const char *path)
{
    CLEANUP(close_fd) int fd = safe_open(AT_FDCWD, path);
    if (fd < 0)
        return error_errno("--exe: cannot open %s", path);
    CLEANUP(elf_file_close_at_exit) struct elf_file *file = NULL;
    TRY(error_wrap(elf_file_open(fd, &file), "--exe: %s", path));
    if (!file_has_code(file))
        return error_new("--exe: %s is only a debug file; give its folder as --debug-dir", path);
    return NULL;
}

struct error *core_modules_find(struct core_modules *modules, const struct core_file *core,
                                struct core_search search, int root_fd, struct notes *notes)
{
    if (search.exe)
        TRY(check_exe(search.exe));
    int64_t limit_ns = debuginfod_time_limit_ns();
    struct hunt hunt = {core, search, root_fd, limit_ns ? clock_now_ns() + limit_ns : 0, notes};
    list_modules(modules, core);
    size_t searched = 0;
    vec_each(module, &modules->all) {
        if (!(module->head ? module->is_loaded : module->has_code) || module->path[0] != '/' ||
            ++searched > MOST_MODULES)
            continue;
        if (module->head || module->is_head_lost)
            find(&hunt, module);
        else
            find_image(&hunt, module);
    }
    return NULL;
}

void core_modules_deinit(struct core_modules *modules)
{
    vec_each(module, &modules->all) {
        free(module->path);
        free(module->other_build);
        elf_file_close(module->head);
        owned_elf_close(module->found);
        close_fd(&module->image_fd);
    }
    vec_deinit(&modules->all);
    free(modules->by_range);
}
