#include "pmp/core/core_file.h"

#include "collapse/base/clock.h"
#include "pmp/core/unpack.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

bool core_file_owns_head(struct bytes head)
{
    struct cursor in = cursor_at(head, EI_NIDENT);
    uint64_t type = cursor_uint(&in, 2);
    return !in.failed && memcmp(head.data, ELFMAG, SELFMAG) == 0 &&
           type == (head.data[EI_DATA] == ELFDATA2MSB ? ET_CORE << 8 : ET_CORE);
}

static struct error *check_machine(struct bytes head)
{
    struct cursor in = cursor_at(head, offsetof(Elf64_Ehdr, e_machine));
    uint64_t machine = cursor_uint(&in, 2);
    if (head.size < sizeof(Elf64_Ehdr))
        return error_new("this core is cut off within its header");
    if (head.data[EI_CLASS] != ELFCLASS64)
        return error_new("this is the core of a 32-bit program, which pmp cannot read");
    if (machine != MACHINE_IN_ELF || head.data[EI_DATA] != ELFDATA2LSB)
        return error_new("this is the core of another CPU than " MACHINE_NAME);
    return NULL;
}

static int compare_segments(const void *a, const void *b)
{
    return COMPARE(((const struct core_segment *)a)->start,
                   ((const struct core_segment *)b)->start);
}

static void read_segments(struct core_file *core)
{
    core->size = core->whole_size = core->elf->size;
    vec_each(header, &core->elf->segments) {
        uint64_t end;
        if (header->p_filesz && !__builtin_add_overflow(header->p_offset, header->p_filesz, &end))
            core->whole_size = MAX(core->whole_size, end);
        if (header->p_type != PT_LOAD || header->p_vaddr + header->p_memsz <= header->p_vaddr)
            continue;
        uint64_t in_file = core->size - MIN(header->p_offset, core->size);
        vec_push(&core->segments,
                 (struct core_segment){
                     header->p_vaddr, header->p_vaddr + header->p_memsz, header->p_offset,
                     MIN(MIN(header->p_filesz, header->p_memsz), in_file), header->p_flags & PF_R,
                     header->p_flags & PF_X, !header->p_filesz});
    }
    vec_sort(&core->segments, compare_segments);
    size_t kept = 0;
    vec_each(segment, &core->segments)
        if (!kept || core->segments.data[kept - 1].end <= segment->start)
            core->segments.data[kept++] = *segment;
    core->segments.len = kept;
}

static void read_marks(struct core_file *core, const char *path)
{
    char microseconds[32] = "";
    if (strcmp(path, "-") == 0)
        return;
    getxattr(path, "user.coredump.hostname", core->host, sizeof(core->host) - 1);
    getxattr(path, "user.coredump.timestamp", microseconds, sizeof(microseconds) - 1);
    uint64_t value = strtoull(microseconds, NULL, 10);
    core->unix_ns = value < INT64_MAX / NS_PER_US ? (int64_t)value * NS_PER_US : 0;
}

static struct error *read_core(struct core_file *core, struct input *input, struct notes *notes)
{
    TRY(check_machine(input_head(input)));
    int plain_fd = input_plain_fd(input);
    if (plain_fd < 0)
        TRY(core_unpack(input, notes, &core->fd));
    else
        core->fd = fcntl(plain_fd, F_DUPFD_CLOEXEC, 0);
    TRY(elf_file_open_core(core->fd, &core->elf));
    read_segments(core);
    return core_notes_read(core->elf, &core->notes);
}

struct error *core_file_open(struct input *input, const char *path, struct notes *notes,
                             struct core_file **out)
{
    struct core_file *core = mem_zeroed(1, sizeof(*core));
    core->fd = -1;
    read_marks(core, path);
    struct error *err = read_core(core, input, notes);
    if (err)
        core_file_close(core);
    else
        *out = core;
    return err;
}

void core_file_close(struct core_file *core)
{
    if (!core)
        return;
    core_notes_deinit(&core->notes);
    vec_deinit(&core->segments);
    elf_file_close(core->elf);
    close_fd(&core->fd);
    free(core);
}

const struct core_segment *core_file_segment(const struct core_file *core, uint64_t addr)
{
    size_t count = vec_count_up_to(&core->segments, start, addr);
    const struct core_segment *segment = count ? &core->segments.data[count - 1] : NULL;
    return segment && addr < segment->end ? segment : NULL;
}

size_t core_file_read(const struct core_file *core, uint64_t addr, void *buffer, size_t size)
{
    const struct core_segment *segment = core_file_segment(core, addr);
    if (!segment || addr - segment->start >= segment->held)
        return 0;
    uint64_t into = addr - segment->start;
    ssize_t got =
        pread(core->fd, buffer, MIN(size, segment->held - into), (off_t)(segment->offset + into));
    return got > 0 ? got : 0;
}
