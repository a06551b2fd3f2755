#include "pmp/core/core_target.h"

#include "pmp/core/first_stack.h"
#include "pmp/proc/file_limit.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

static const struct core_target *core_of(const struct target *target)
{
    return (const struct core_target *)target;
}

static const struct map_row *row_at(const struct core_target *core, uint64_t addr)
{
    size_t count = vec_count_up_to(&core->maps.rows, start, addr);
    const struct map_row *row = count ? &core->maps.rows.data[count - 1] : NULL;
    return row && addr < row->end ? row : NULL;
}

static const struct core_module *module_of(const struct core_target *core,
                                           const struct map_row *row)
{
    return row && row->inode ? &core->modules.all.data[row->inode - 1] : NULL;
}

// The segment of a file that is all there is in a row, if the process cannot have changed it.
static const GElf_Phdr *constant_segment(const struct core_target *core, const struct map_row *row,
                                         const struct elf_file *file)
{
    const uint64_t page = core->target.page_size;
    const GElf_Phdr *found = NULL;
    uint64_t elf_vaddr = row->start - module_of(core, row)->head_addr + file->base_vaddr;
    vec_each(segment, &file->segments) {
        // lld lets segments share a page of the file, so only the address tells them apart.
        if (segment->p_type == PT_LOAD &&
            segment->p_vaddr - segment->p_offset == elf_vaddr - row->file_offset &&
            elf_vaddr >= segment->p_vaddr / page * page &&
            elf_vaddr < segment->p_vaddr + segment->p_filesz && segment->p_flags & PF_W)
            return NULL;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
            row->file_offset >= segment->p_offset / page * page &&
            row->file_offset + (row->end - row->start) <=
                roundup(segment->p_offset + segment->p_filesz, page) &&
            (!found || segment->p_flags & PF_X))
            found = segment;
    }
    return found;
}

// The descriptor of the file that has all the row's bytes, or -1.
static int constant_file(const struct core_target *core, const struct map_row *row)
{
    const struct core_module *module = module_of(core, row);
    if (!module)
        return -1;
    if (module->found)
        return constant_segment(core, row, module->found) ? module->found->fd : -1;
    const struct core_segment *segment = core_file_segment(core->file, row->start);
    return !segment || segment->is_left_out ? module->image_fd : -1;
}

static size_t read_from_file(const struct core_target *core, const struct map_row *row,
                             uint64_t addr, void *buffer, size_t size)
{
    int fd = constant_file(core, row);
    if (fd < 0)
        return 0;
    size = MIN(size, row->end - addr);
    uint64_t offset = row->file_offset + (addr - row->start);
    ssize_t got = pread(fd, buffer, size, (off_t)offset);
    if (got <= 0)
        return 0;
    // The rest of a file's last page reads as zeros.
    size = MIN(size, roundup(offset + got, core->target.page_size) - offset);
    memset((char *)buffer + got, 0, size - got);
    return size;
}

// A module's head is read from the file that stands for it, which need not be stripped as the
// mapped one was. Otherwise it would seem to have been replaced.
static size_t read_some(const struct core_target *core, uint64_t addr, void *buffer, size_t size)
{
    const struct map_row *row = row_at(core, addr);
    const struct core_module *module = module_of(core, row);
    bool is_head = module && module->found && addr - module->head_addr < sizeof(Elf64_Ehdr);
    return (is_head ? read_from_file(core, row, addr, buffer, size) : 0)
               ?: core_file_read(core->file, addr, buffer, size)
               ?: read_from_file(core, row, addr, buffer, size);
}

static size_t gather(const struct target *target, const struct iovec *ranges, size_t count,
                     void *buffer)
{
    size_t total = 0;
    for (const struct iovec *range = ranges; range < ranges + count; range++) {
        for (size_t done = 0, got; done < range->iov_len; done += got, total += got) {
            got = read_some(core_of(target), (uintptr_t)range->iov_base + done,
                            (char *)buffer + total, range->iov_len - done);
            if (!got)
                return total;
        }
    }
    return total;
}

static bool read_maps(const struct target *target, struct maps *maps)
{
    maps->rows.len = 0;
    vec_each(row, &core_of(target)->maps.rows)
        vec_push(&maps->rows, *row);
    return maps->rows.len;
}

static struct program_start read_start(const struct target *target)
{
    return core_of(target)->start;
}

static struct target_identity identify(const struct target *target)
{
    (void)target;
    return (struct target_identity){.is_gone = true};
}

static int open_root(const struct target *target)
{
    return fcntl(core_of(target)->root_fd, F_DUPFD_CLOEXEC, 0);
}

static int open_mapped(const struct target *target, struct mapped_file file)
{
    const struct core_module *module = module_of(core_of(target), file.row);
    return module && module->found ? fcntl(module->found->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

// gcore gives no segment for a mapping that it leaves out, so there the file's layout must tell.
static struct map_row row_of_file(const struct core_target *core, size_t index)
{
    const struct core_file_range *range = &core->file->notes.file_ranges.data[index];
    const struct core_module *module = &core->modules.all.data[core->modules.by_range[index]];
    const struct core_segment *segment = core_file_segment(core->file, range->start);
    const struct elf_file *layout = module->found ?: module->head;
    struct map_row row = {range->start, range->end, range->file_offset,
                          .inode = core->modules.by_range[index] + 1, .path = module->path};
    const GElf_Phdr *constant = layout ? constant_segment(core, &row, layout) : NULL;
    row.is_readable = segment ? segment->is_readable : constant != NULL;
    row.is_executable = segment ? segment->is_executable : constant && constant->p_flags & PF_X;
    // Code of which nothing is known must not pass for generated code.
    row.is_executable &= layout || !module->is_head_lost;
    return row;
}

static struct map_row row_of_memory(const struct core_target *core,
                                    const struct core_segment *segment)
{
    bool has_first_stack = core->start.random_addr - segment->start < segment->end - segment->start;
    return (struct map_row){.start = segment->start,
                            .end = segment->end,
                            .is_executable = segment->is_executable,
                            .is_readable = segment->is_readable,
                            .path = segment->start == core->start.vdso_addr ? VDSO_PATH
                                    : has_first_stack                       ? "[stack]"
                                    : segment->start > INT64_MAX            ? "[vsyscall]"
                                                                            : ""};
}

static int compare_rows(const void *left, const void *right)
{
    const struct map_row *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->inode, a->inode);
}

static void make_maps(struct core_target *core)
{
    for (size_t i = 0; i < core->file->notes.file_ranges.len; i++)
        vec_push(&core->maps.rows, row_of_file(core, i));
    // Without the list of files, a library's code would pass for generated code.
    vec_each(segment, &core->file->segments)
        if (core->file->notes.file_ranges.len || segment->held == segment->end - segment->start)
            vec_push(&core->maps.rows, row_of_memory(core, segment));
    vec_sort(&core->maps.rows, compare_rows);
    size_t kept = 0;
    vec_each(row, &core->maps.rows)
        if (!kept || core->maps.rows.data[kept - 1].end <= row->start)
            core->maps.rows.data[kept++] = *row;
    core->maps.rows.len = kept;
}

static void decode_threads(struct core_target *core, struct notes *notes)
{
    struct code_reader memory = target_code(&core->target);
    const struct core_signal *signal = &core->file->notes.signal;
    bool lacks_code = false;
    vec_each(thread, &core->file->notes.threads) {
        thread->cpu = cpu_state_decode(&thread->set, sizeof(thread->set),
                                       (struct cpu_extras){thread->thread_pointer, &memory});
        // One that has jumped to nowhere is in no call.
        bool has_jumped = signal->number == SIGSEGV && signal->has_details &&
                          signal->addr == thread->cpu.registers.value[REGISTER_PC];
        lacks_code |= thread->cpu.lacks_code && !has_jumped;
    }
    if (lacks_code)
        notes_add(notes,
                  "threads whose code is missing may be shown as running although they wait, "
                  "since on " MACHINE_NAME " only the code tells");
}

static struct error *open_parts(struct core_target *core, struct input *input, const char *path,
                                struct core_search search, struct notes *notes)
{
    static const struct target_form form = {gather,   read_maps, read_start,
                                            identify, open_root, open_mapped};
    core->root_fd = open(search.sysroot ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (core->root_fd < 0)
        return error_errno("cannot open %s", search.sysroot ?: "/");
    TRY(core_file_open(input, path, notes, &core->file));
    const struct core_notes *facts = &core->file->notes;
    core->target = (struct target){&form, facts->page_size ?: (size_t)getpagesize()};
    core->start = program_start_decode(facts->auxiliary_vector);
    core->start.initial_sp = core_find_initial_sp(core->file, core->start.random_addr);
    file_limit_raise();
    TRY(core_modules_find(&core->modules, core->file, search, core->root_fd, notes));
    make_maps(core);
    decode_threads(core, notes);
    if (!facts->file_ranges.len)
        notes_add(notes, "the core does not list the files that were mapped, so it has no stacks");
    return NULL;
}

struct error *core_target_open(struct input *input, const char *path, struct core_search search,
                               struct notes *notes, struct core_target **out)
{
    struct core_target *core = mem_zeroed(1, sizeof(*core));
    struct error *err = open_parts(core, input, path, search, notes);
    if (err)
        core_target_close(core);
    else
        *out = core;
    return err;
}

void core_target_close(struct core_target *core)
{
    if (!core)
        return;
    maps_deinit(&core->maps);
    core_modules_deinit(&core->modules);
    core_file_close(core->file);
    close_fd(&core->root_fd);
    free(core);
}

// Shared memory always has a file, if only "/dev/zero"; and a module's variables are private.
bool core_target_may_share(const struct core_target *core, uint64_t addr)
{
    const struct core_module *module = module_of(core, row_at(core, addr));
    return module ? !module->head && !module->found : !core->file->notes.file_ranges.len;
}
