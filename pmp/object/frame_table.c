#include "pmp/object/frame_table.h"

// How .eh_frame encodes a pointer: a format in the low four bits, and what it is relative to.
enum {
    POINTER_ABSOLUTE = 0x00,
    POINTER_ULEB = 0x01,
    POINTER_UINT16 = 0x02,
    POINTER_UINT32 = 0x03,
    POINTER_UINT64 = 0x04,
    POINTER_SLEB = 0x09,
    POINTER_INT16 = 0x0a,
    POINTER_INT32 = 0x0b,
    POINTER_INT64 = 0x0c,
    POINTER_FORMAT = 0x0f,
    POINTER_FROM_ITSELF = 0x10,
    POINTER_FROM_HEADER = 0x30,
    POINTER_BASE = 0x70,
};

enum { MAX_RECORD_SIZE = 1 << 20, MAX_ROWS = 1 << 24, MAX_SCAN_SIZE = 1 << 28 };

typedef VEC(uint8_t) buffer;

struct row {
    int32_t start, record;
};

struct section {
    bool is_debug_frame;
    uint64_t vaddr;     // of the section; 0 for .debug_frame
    struct bytes whole; // empty if records are read from the file as they are needed
    uint64_t start_base, record_base;
    VEC(struct row) rows; // sorted; relative to those bases
};

struct frame_table {
    const struct elf_file *file;
    struct section sections[2];
    buffer scanned, cie, fde;
};

// The body of a CIE or an FDE, after its length and id.
struct record {
    struct cursor in;
    uint64_t vaddr; // of in's first byte
    uint64_t next;  // the following record
    bool is_cie;
    uint64_t cie; // where an FDE's CIE is
};

static int64_t read_sleb(struct cursor *in)
{
    size_t start = in->offset;
    uint64_t value = cursor_uleb(in);
    size_t bits = 7 * (in->offset - start);
    return bits && bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

static uint64_t read_pointer(struct cursor *in, uint64_t in_vaddr, uint8_t encoding)
{
    uint64_t base = (encoding & POINTER_BASE) == POINTER_FROM_ITSELF ? in_vaddr + in->offset : 0;
    in->failed |= (encoding & POINTER_BASE) > POINTER_FROM_ITSELF;
    switch (encoding & POINTER_FORMAT) {
    case POINTER_ABSOLUTE:
    case POINTER_UINT64:
    case POINTER_INT64:
        return base + cursor_uint(in, 8);
    case POINTER_ULEB:
        return base + cursor_uleb(in);
    case POINTER_SLEB:
        return base + read_sleb(in);
    case POINTER_UINT16:
        return base + cursor_uint(in, 2);
    case POINTER_INT16:
        return base + cursor_int(in, 2);
    case POINTER_UINT32:
        return base + cursor_uint(in, 4);
    case POINTER_INT32:
        return base + cursor_int(in, 4);
    default:
        in->failed = true;
        return 0;
    }
}

static struct bytes load(const struct elf_file *file, uint64_t vaddr, size_t size, buffer *into)
{
    vec_reserve(into, size);
    return (struct bytes){into->data, elf_file_read(file, vaddr, into->data, size)};
}

static bool read_record(const struct frame_table *table, const struct section *section,
                        uint64_t vaddr, buffer *scratch, struct record *record)
{
    enum { USUAL_SIZE = 256 };
    struct cursor in = cursor_at(section->whole, vaddr - section->vaddr);
    struct bytes bytes = section->whole.size ? cursor_take(&in, cursor_remaining(&in))
                                             : load(table->file, vaddr, USUAL_SIZE, scratch);
    in = cursor_at(bytes, 0);
    uint64_t length = cursor_uint(&in, 4);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_uint(&in, 8);
    if (!length || length > MAX_RECORD_SIZE)
        return false;
    size_t id_offset = in.offset, size = id_offset + length;
    if (size > bytes.size && !section->whole.size)
        bytes = load(table->file, vaddr, size, scratch);
    if (size > bytes.size)
        return false;

    *record = (struct record){cursor_at((struct bytes){bytes.data, size}, id_offset), vaddr,
                              vaddr + size, false, 0};
    int64_t id = cursor_int(&record->in, is_wide && section->is_debug_frame ? 8 : 4);
    record->is_cie = id == (section->is_debug_frame ? -1 : 0);
    record->cie = section->is_debug_frame ? (uint64_t)id : vaddr + id_offset - id;
    return !record->in.failed;
}

// Fills in what an FDE inherits, and says how the FDE is laid out.
static bool parse_cie(struct record cie, struct frame_entry *entry, uint8_t *encoding,
                      bool *has_augmentation)
{
    struct cursor *in = &cie.in;
    uint8_t version = cursor_uint(in, 1);
    const char *letters = cursor_string(in);
    if (version >= 4)
        cursor_take(in, 2); // the sizes of an address and a segment
    entry->code_alignment = cursor_uleb(in);
    entry->data_alignment = read_sleb(in);
    entry->return_column = version == 1 ? cursor_uint(in, 1) : cursor_uleb(in);
    entry->is_signal_frame = strchr(letters, 'S');

    *encoding = POINTER_ABSOLUTE;
    *has_augmentation = letters[0] == 'z';
    if (*has_augmentation) {
        struct cursor data = cursor_at(cursor_take(in, cursor_uleb(in)), 0);
        for (const char *letter = letters; *letter; letter++) {
            if (*letter == 'R')
                *encoding = cursor_uint(&data, 1);
            else if (*letter == 'L')
                cursor_take(&data, 1);
            else if (*letter == 'P')
                read_pointer(&data, 0, cursor_uint(&data, 1) & POINTER_FORMAT);
        }
        in->failed |= data.failed;
    }
    entry->initial_instructions = cursor_take(in, cursor_remaining(in));
    return cie.is_cie && !in->failed && (*has_augmentation || !letters[0]);
}

static bool parse_fde(struct frame_table *table, const struct section *section, struct record fde,
                      struct frame_entry *entry)
{
    struct record cie;
    uint8_t encoding;
    bool has_augmentation;
    if (fde.is_cie || !read_record(table, section, fde.cie, &table->cie, &cie) ||
        !parse_cie(cie, entry, &encoding, &has_augmentation))
        return false;
    entry->start = read_pointer(&fde.in, fde.vaddr, encoding);
    entry->end = entry->start + read_pointer(&fde.in, 0, encoding & POINTER_FORMAT);
    if (has_augmentation)
        cursor_take(&fde.in, cursor_uleb(&fde.in));
    entry->instructions = cursor_take(&fde.in, cursor_remaining(&fde.in));
    // Code that the linker discarded keeps its entry, at address 0.
    return !fde.in.failed && entry->start && entry->start < entry->end;
}

static int compare_rows(const void *a, const void *b)
{
    return COMPARE(((const struct row *)a)->start, ((const struct row *)b)->start);
}

static void index_by_scanning(struct frame_table *table, struct section *section)
{
    section->start_base = table->file->base_vaddr;
    section->record_base = section->vaddr;
    struct record record;
    struct frame_entry entry;
    for (uint64_t at = section->vaddr;
         section->whole.size && read_record(table, section, at, &table->fde, &record);
         at = record.next)
        if (parse_fde(table, section, record, &entry) &&
            entry.start - section->start_base <= INT32_MAX)
            vec_push(&section->rows,
                     (struct row){entry.start - section->start_base, at - section->vaddr});
    vec_sort(&section->rows, compare_rows);
}

// Takes the linker's search table if there is one, and in any case notes where .eh_frame is.
static bool index_from_header(const struct elf_file *file, struct section *section)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    uint8_t head[32];
    struct bytes bytes = {head, elf_file_read(file, segment->p_vaddr, head, sizeof(head))};
    struct cursor in = cursor_at(bytes, 0);
    in.failed = cursor_uint(&in, 1) != 1;
    uint8_t section_encoding = cursor_uint(&in, 1), count_encoding = cursor_uint(&in, 1);
    uint8_t row_encoding = cursor_uint(&in, 1);
    section->vaddr = read_pointer(&in, segment->p_vaddr, section_encoding);
    uint64_t count = read_pointer(&in, segment->p_vaddr, count_encoding);
    uint64_t rows_vaddr = segment->p_vaddr + in.offset, size = count * sizeof(struct row);
    if (in.failed || row_encoding != (POINTER_FROM_HEADER | POINTER_INT32) || !count ||
        count > MAX_ROWS || size > elf_file_loaded_size(file, rows_vaddr))
        return false;
    vec_reserve(&section->rows, count);
    section->rows.len =
        elf_file_read(file, rows_vaddr, section->rows.data, size) / sizeof(struct row);
    section->start_base = section->record_base = segment->p_vaddr;
    return true;
}

static void load_to_segment_end(struct frame_table *table, struct section *section)
{
    uint64_t size = elf_file_loaded_size(table->file, section->vaddr);
    section->whole = load(table->file, section->vaddr, size < MAX_SCAN_SIZE ? size : MAX_SCAN_SIZE,
                          &table->scanned);
}

static void index_eh_frame(struct frame_table *table, struct section *section)
{
    const struct elf_file *file = table->file;
    if (index_from_header(file, section))
        return;
    GElf_Shdr header;
    if (elf_file_section(file, ".eh_frame", &header)) {
        section->vaddr = header.sh_addr;
        section->whole = elf_file_section_bytes(file, ".eh_frame");
    } else if (section->vaddr) {
        load_to_segment_end(table, section);
    }
    index_by_scanning(table, section);
}

static struct bytes debug_frame_bytes(const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Scn *old_style = elf_file_section(file, ".zdebug_frame", &header);
    bool inflated = old_style && header.sh_size < MAX_RECORD_SIZE * 16 &&
                    elf_compress_gnu(old_style, 0, 0) >= 0;
    Elf_Data *data = inflated ? elf_getdata(old_style, NULL) : NULL;
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size}
                               : elf_file_section_bytes(file, ".debug_frame");
}

struct frame_table *frame_table_create(const struct elf_file *file)
{
    struct frame_table *table = mem_zeroed(1, sizeof(*table));
    table->file = file;
    index_eh_frame(table, &table->sections[0]);
    table->sections[1] = (struct section){.is_debug_frame = true, .whole = debug_frame_bytes(file)};
    index_by_scanning(table, &table->sections[1]);
    return table;
}

void frame_table_destroy(struct frame_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < ARRAY_LEN(table->sections); i++)
        vec_deinit(&table->sections[i].rows);
    vec_deinit(&table->scanned);
    vec_deinit(&table->cie);
    vec_deinit(&table->fde);
    free(table);
}

void frame_table_read_all(struct frame_table *table)
{
    struct section *eh_frame = &table->sections[0];
    if (eh_frame->rows.len && !eh_frame->whole.size)
        load_to_segment_end(table, eh_frame);
}

size_t frame_table_count(const struct frame_table *table)
{
    return table->sections[0].rows.len + table->sections[1].rows.len;
}

static bool find_in(struct frame_table *table, const struct section *section, uint64_t elf_vaddr,
                    struct frame_entry *entry)
{
    int64_t wanted = (int64_t)(elf_vaddr - section->start_base);
    size_t count = vec_count_up_to(&section->rows, start, wanted);
    struct record fde;
    return count &&
           read_record(table, section, section->record_base + section->rows.data[count - 1].record,
                       &table->fde, &fde) &&
           parse_fde(table, section, fde, entry) && elf_vaddr >= entry->start &&
           elf_vaddr < entry->end;
}

bool frame_table_find(struct frame_table *table, uint64_t elf_vaddr, struct frame_entry *entry)
{
    return find_in(table, &table->sections[0], elf_vaddr, entry) ||
           find_in(table, &table->sections[1], elf_vaddr, entry);
}
