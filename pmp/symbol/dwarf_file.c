#include "pmp/symbol/dwarf_file.h"

#include "pmp/symbol/addresses.h"
#include "pmp/symbol/inflater.h"

#include <stdio.h>
#include <sys/mman.h>

enum { MAX_LENGTH_SIZE = 12 };

struct section {
    bool is_located;
    struct bytes whole;
    struct inflater *inflater; // if there is one, it says how much of `whole` is ready
};

struct dwarf_file {
    const struct elf_file *elf;
    bool is_split;
    struct bytes image;
    struct section sections[SECTION_COUNT];
    VEC(uint64_t) unit_ends; // of the units found so far
    const char *trouble;
};

const char *dwarf_section_name(enum dwarf_section section, bool is_split)
{
    static const char *const names[SECTION_COUNT][2] = {
        {".debug_info", ".debug_info.dwo"},
        {".debug_abbrev", ".debug_abbrev.dwo"},
        {".debug_str", ".debug_str.dwo"},
        {".debug_str_offsets", ".debug_str_offsets.dwo"},
        {".debug_line", ".debug_line.dwo"},
        {".debug_line_str"},
        {".debug_addr"},
        {".debug_rnglists", ".debug_rnglists.dwo"},
        {".debug_ranges"},
        {".debug_aranges"},
        {".debug_cu_index"},
    };
    return names[section][is_split] ?: names[section][0];
}

static void start_inflating(struct dwarf_file *file, struct section *section, struct cursor *in,
                            uint64_t size)
{
    section->inflater = inflater_create(cursor_take(in, cursor_remaining(in)), size);
    if (section->inflater)
        section->whole = (struct bytes){inflater_reach(section->inflater, 0).data, size};
    else
        file->trouble = "a compressed section is damaged";
}

static void locate(struct dwarf_file *file, struct section *section, const char *name)
{
    char old_name[32];
    snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
    GElf_Shdr header;
    bool is_old_style = !elf_file_section(file->elf, name, &header);
    if (is_old_style && !elf_file_section(file->elf, old_name, &header))
        return;
    struct cursor in =
        cursor_at((struct bytes){file->image.data + header.sh_offset, header.sh_size}, 0);
    if (is_old_style) {
        cursor_take(&in, strlen("ZLIB"));
        start_inflating(file, section, &in, __builtin_bswap64(cursor_uint(&in, 8)));
    } else if (!(header.sh_flags & SHF_COMPRESSED)) {
        section->whole = in.in;
    } else if ((uint32_t)cursor_uint(&in, 8) == ELFCOMPRESS_ZLIB) {
        uint64_t size = cursor_uint(&in, 8);
        cursor_take(&in, 8); // the alignment
        start_inflating(file, section, &in, size);
    } else if (!(section->whole = elf_file_section_bytes(file->elf, name)).size) {
        file->trouble = "this libelf cannot inflate it; zstd needs elfutils 0.189 or later";
    }
}

// At least the first `size` bytes of a section, if it has as many.
static struct bytes reach(struct dwarf_file *file, enum dwarf_section id, uint64_t size)
{
    struct section *section = &file->sections[id];
    if (!section->is_located)
        locate(file, section, dwarf_section_name(id, file->is_split));
    section->is_located = true;
    if (!section->inflater)
        return section->whole;
    struct bytes ready = inflater_reach(section->inflater, size);
    if (ready.size < size && ready.size < section->whole.size)
        file->trouble = "a compressed section is damaged";
    return ready;
}

struct dwarf_file *dwarf_file_open(const struct elf_file *elf, bool is_split)
{
    GElf_Shdr header;
    if (!elf_file_section(elf, dwarf_section_name(SECTION_INFO, is_split), &header) &&
        !elf_file_section(elf, is_split ? ".zdebug_info.dwo" : ".zdebug_info", &header))
        return NULL;
    void *image = mmap(NULL, elf->size, PROT_READ, MAP_PRIVATE, elf->fd, 0);
    struct dwarf_file *file = mem_zeroed(1, sizeof(*file));
    *file = (struct dwarf_file){.elf = elf, .is_split = is_split};
    if (image != MAP_FAILED) {
        file->image = (struct bytes){image, elf->size};
        return file;
    }
    file->trouble = "the file cannot be mapped";
    for (size_t i = 0; i < SECTION_COUNT; i++)
        file->sections[i].is_located = true;
    return file;
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        inflater_destroy(file->sections[i].inflater);
    if (file->image.size)
        munmap((void *)file->image.data, file->image.size);
    vec_deinit(&file->unit_ends);
    free(file);
}

const char *dwarf_file_trouble(const struct dwarf_file *file)
{
    return file->trouble;
}

struct bytes dwarf_file_section(struct dwarf_file *file, enum dwarf_section section)
{
    return reach(file, section, UINT64_MAX);
}

struct bytes dwarf_file_promise(struct dwarf_file *file, enum dwarf_section section)
{
    reach(file, section, 0);
    return file->sections[section].whole;
}

void dwarf_file_read_ahead(struct dwarf_file *file, uint64_t offset)
{
    reach(file, SECTION_INFO, 0);
    if (file->sections[SECTION_INFO].inflater)
        inflater_read_ahead(file->sections[SECTION_INFO].inflater, offset);
}

bool dwarf_is_compressed(const struct elf_file *elf)
{
    GElf_Shdr header;
    return elf_file_section(elf, ".zdebug_info", &header) ||
           (elf_file_section(elf, ".debug_info", &header) && (header.sh_flags & SHF_COMPRESSED));
}

static uint64_t read_length(struct cursor *in, size_t *offset_size)
{
    uint64_t length = cursor_uint(in, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? cursor_uint(in, 8) : length;
}

struct cursor dwarf_take_table(struct cursor *in, size_t *offset_size)
{
    return cursor_at(cursor_take(in, read_length(in, offset_size)), 0);
}

struct bytes dwarf_file_through(struct dwarf_file *file, enum dwarf_section section,
                                uint64_t offset)
{
    struct cursor in = cursor_at(reach(file, section, offset + MAX_LENGTH_SIZE), offset);
    size_t offset_size;
    uint64_t length = read_length(&in, &offset_size);
    in.in = reach(file, section, in.offset + length);
    return cursor_take(&in, length).size ? (struct bytes){in.in.data, in.offset}
                                         : (struct bytes){0};
}

struct bytes dwarf_file_unit(struct dwarf_file *file, uint64_t offset, uint64_t *start)
{
    for (uint64_t end = file->unit_ends.len ? *vec_last(&file->unit_ends) : 0; end <= offset;) {
        uint64_t next = dwarf_file_through(file, SECTION_INFO, end).size;
        if (!next && end < file->sections[SECTION_INFO].whole.size)
            file->trouble = file->trouble ?: "the length of a unit is damaged";
        if (!next)
            return (struct bytes){0};
        vec_push(&file->unit_ends, end = next);
    }
    const uint64_t *ends = file->unit_ends.data;
    size_t index = addresses_from((struct addresses){ends, file->unit_ends.len}, offset + 1);
    *start = index ? ends[index - 1] : 0;
    return (struct bytes){file->sections[SECTION_INFO].whole.data + *start, ends[index] - *start};
}
