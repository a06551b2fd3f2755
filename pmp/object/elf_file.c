#include "pmp/object/elf_file.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// A sparse file can claim any size, so the file's own size is no limit.
static const uint64_t max_section_size = UINT64_C(1) << 30;
enum { MAX_SEGMENTS = 1024, MAX_CORE_SEGMENTS = 1 << 20 };
enum { MAX_SECTIONS = 1 << 18, MAX_NOTES_SIZE = 4096 };

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void read_build_id(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
    uint8_t notes[MAX_NOTES_SIZE];
    ssize_t got = pread(file->fd, notes, size < sizeof(notes) ? size : sizeof(notes), offset);
    struct cursor in = cursor_at((struct bytes){notes, got > 0 ? got : 0}, 0);
    alignment = alignment == 8 ? 8 : 4;
    while (cursor_remaining(&in) && !file->build_id[0]) {
        uint32_t name_size = cursor_uint(&in, 4), id_size = cursor_uint(&in, 4);
        uint32_t type = cursor_uint(&in, 4);
        struct bytes name = cursor_take(&in, name_size);
        cursor_take(&in, round_up(in.offset, alignment) - in.offset);
        struct bytes id = cursor_take(&in, id_size);
        cursor_take(&in, round_up(in.offset, alignment) - in.offset);
        if (type != NT_GNU_BUILD_ID || name.size != 4 || memcmp(name.data, "GNU", 4) != 0)
            continue;
        for (size_t i = 0; i < id.size && i < sizeof(file->build_id) / 2; i++)
            snprintf(file->build_id + 2 * i, 3, "%02x", id.data[i]);
    }
}

// libelf allocates for as many sections as the header claims, before any check of ours.
static struct error *read_header(const struct elf_file *file, size_t most_segments,
                                 Elf64_Ehdr *header)
{
    if (pread(file->fd, header, sizeof(*header), 0) != sizeof(*header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return error_new("it is not an ELF file");
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return error_new("it is not a 64-bit little-endian ELF file");
    Elf64_Shdr first;
    if (header->e_phnum > most_segments ||
        (!header->e_shnum && header->e_shoff &&
         pread(file->fd, &first, sizeof(first), header->e_shoff) == sizeof(first) &&
         first.sh_size > MAX_SECTIONS))
        return error_new("its ELF header is damaged");
    return NULL;
}

static struct error *read_layout(struct elf_file *file, size_t most_segments)
{
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return error_errno("cannot read it");
    file->size = status.st_size;
    Elf64_Ehdr header;
    TRY(read_header(file, most_segments, &header));
    file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    if (!file->elf)
        return error_new("%s", elf_errmsg(-1));

    size_t count = header.e_phnum;
    if (count == PN_XNUM && (elf_getphdrnum(file->elf, &count) != 0 || count > most_segments))
        return error_new("it has more than %zu segments, or its ELF header is damaged",
                         most_segments);
    GElf_Phdr segment;
    for (int i = 0; i < (int)count && gelf_getphdr(file->elf, i, &segment); i++)
        vec_push(&file->segments, segment);
    const GElf_Phdr *first = elf_file_segment(file, PT_LOAD);
    file->base_vaddr = first ? first->p_vaddr - first->p_offset : 0;

    // In a debug file the segments may no longer say where the notes are.
    GElf_Shdr section;
    if (elf_file_section(file, ".note.gnu.build-id", &section))
        read_build_id(file, section.sh_offset, section.sh_size, section.sh_addralign);
    vec_each(note, &file->segments)
        if (note->p_type == PT_NOTE && !file->build_id[0])
            read_build_id(file, note->p_offset, note->p_filesz, note->p_align);
    return NULL;
}

static struct error *open_file(int fd, size_t most_segments, struct elf_file **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    struct elf_file *file = mem_zeroed(1, sizeof(*file));
    file->fd = fd;
    struct error *err = read_layout(file, most_segments);
    if (err)
        elf_file_close(file);
    else
        *out = file;
    return err;
}

struct error *elf_file_open(int fd, struct elf_file **out)
{
    return open_file(fd, MAX_SEGMENTS, out);
}

struct error *elf_file_open_core(int fd, struct elf_file **out)
{
    return open_file(fd, MAX_CORE_SEGMENTS, out);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    vec_deinit(&file->segments);
    free(file);
}

void elf_file_detach(struct elf_file *file)
{
    elf_cntl(file->elf, ELF_C_FDDONE);
    file->fd = -1;
}

static bool has_content(const struct elf_file *file, const GElf_Shdr *header)
{
    return header->sh_type != SHT_NOBITS && header->sh_size && header->sh_offset <= file->size &&
           header->sh_size <= file->size - header->sh_offset;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    enum { MAX_NAMES_SIZE = 16 << 20 };
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0 ||
        !gelf_getshdr(elf_getscn(file->elf, names), header) || header->sh_size > MAX_NAMES_SIZE ||
        (header->sh_flags & SHF_COMPRESSED))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header))
            continue;
        const char *found = elf_strptr(file->elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0 && has_content(file, header))
            return section;
    }
    return NULL;
}

struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    GElf_Chdr packed;
    Elf_Scn *section = elf_file_section(file, name, &header);
    if (!section || header.sh_size > max_section_size)
        return (struct bytes){0};
    if ((header.sh_flags & SHF_COMPRESSED) &&
        (!gelf_getchdr(section, &packed) || packed.ch_size > max_section_size ||
         elf_compress(section, 0, 0) < 0))
        return (struct bytes){0};
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    vec_each(segment, &file->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

static const GElf_Phdr *segment_at(const struct elf_file *file, uint64_t elf_vaddr)
{
    vec_each(segment, &file->segments)
        if (segment->p_type == PT_LOAD && elf_vaddr - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

bool elf_segment_bias(const GElf_Phdr *segment, uint64_t start, uint64_t file_offset,
                      size_t page_size, uint64_t *bias)
{
    if (segment->p_type != PT_LOAD || file_offset < segment->p_offset / page_size * page_size ||
        file_offset >= segment->p_offset + segment->p_filesz)
        return false;
    *bias = start - file_offset + segment->p_offset - segment->p_vaddr;
    return true;
}

uint64_t elf_file_loaded_size(const struct elf_file *file, uint64_t elf_vaddr)
{
    const GElf_Phdr *segment = segment_at(file, elf_vaddr);
    uint64_t size = segment ? segment->p_filesz - (elf_vaddr - segment->p_vaddr) : 0;
    return size < file->size ? size : file->size;
}

size_t elf_file_read(const struct elf_file *file, uint64_t elf_vaddr, void *buffer, size_t size)
{
    const GElf_Phdr *segment = segment_at(file, elf_vaddr);
    if (!segment)
        return 0;
    uint64_t into = elf_vaddr - segment->p_vaddr, left = segment->p_filesz - into;
    ssize_t got = pread(file->fd, buffer, size < left ? size : left, segment->p_offset + into);
    return got > 0 ? got : 0;
}
