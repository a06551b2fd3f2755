#include "pmp/symbol/dwarf_lines.h"

#include "collapse/base/text.h"

// One run of rows with rising addresses.
struct sequence {
    Dwarf_Signed first_row;
    Dwarf_Addr start, last;
    size_t next_wanted;
};

static uint64_t file_of(struct dwarf_handle *handle, Dwarf_Line row)
{
    Dwarf_Unsigned file = 0;
    dwarf_handle_ok(handle, dwarf_line_srcfileno(row, &file, &handle->error));
    return file;
}

static struct line read_row(const struct lines *lines, Dwarf_Line *rows, Dwarf_Signed first,
                            Dwarf_Signed index)
{
    struct dwarf_handle *handle = &lines->unit->handle;
    Dwarf_Unsigned number = 0;
    dwarf_handle_ok(handle, dwarf_lineno(rows[index], &number, &handle->error));
    struct line line = {.file = file_of(handle, rows[index]), .number = number};
    if (line.file || !lines_start_in_file_zero(lines->version))
        return line;
    // The GNU tools never choose file 0. Others do, and then it is certain only after another file.
    if (lines->is_from_gnu)
        return (struct line){.file = 1, .number = number};
    while (index > first && !file_of(handle, rows[index]))
        index--;
    line.may_be_file_one = !file_of(handle, rows[index]);
    return line;
}

// A row covers the code up to the next one.
static void match_rows(struct lines *lines, Dwarf_Line *rows, Dwarf_Signed count,
                       struct addresses wanted)
{
    struct dwarf_handle *handle = &lines->unit->handle;
    struct sequence sequence = {0};
    Dwarf_Addr address;
    for (Dwarf_Signed row = 0;
         row < count &&
         dwarf_handle_ok(handle, dwarf_lineaddr(rows[row], &address, &handle->error));
         row++) {
        if (row == sequence.first_row || address < sequence.last)
            sequence = (struct sequence){row, address, address, addresses_from(wanted, address)};
        // Code that the linker discarded keeps its lines, at address 0.
        for (size_t *i = &sequence.next_wanted;
             sequence.start && *i < wanted.len && wanted.data[*i] < address; ++*i)
            if (!lines->found[*i].number)
                lines->found[*i] = read_row(lines, rows, sequence.first_row, row - 1);
        sequence.last = address;
        if (line_ends_sequence(handle, rows[row]))
            sequence.first_row = row + 1;
    }
}

void lines_init(struct lines *lines, struct dwarf_unit *unit, const char *producer,
                struct addresses elf_vaddrs)
{
    *lines = (struct lines){unit, .found = mem_zeroed(elf_vaddrs.len, sizeof(struct line))};
    lines->is_from_gnu = producer && text_starts_with(producer, "GNU");
    struct dwarf_handle *handle = &unit->handle;
    struct attribute table = die_attribute(handle, unit->root, DW_AT_stmt_list);
    if (!table.form)
        return;
    if (!dwarf_file_through(unit->set->file, SECTION_LINE, table.value).size) {
        handle->has_failed = true;
        return;
    }

    Dwarf_Unsigned version;
    Dwarf_Small table_count;
    Dwarf_Line_Context context;
    if (!dwarf_handle_ok(
            handle, dwarf_srclines_b(unit->root, &version, &table_count, &context, &handle->error)))
        return;
    lines->version = version;
    Dwarf_Line *rows;
    Dwarf_Signed count;
    if (dwarf_handle_ok(handle,
                        dwarf_srclines_from_linecontext(context, &rows, &count, &handle->error)))
        match_rows(lines, rows, count, elf_vaddrs);
    dwarf_srclines_dealloc_b(context);
    dwarf_handle_ok(handle,
                    dwarf_srcfiles(unit->root, &lines->paths, &lines->path_count, &handle->error));
}

void lines_deinit(struct lines *lines)
{
    Dwarf_Debug debug = lines->unit->handle.debug;
    for (Dwarf_Signed i = 0; i < lines->path_count; i++)
        dwarf_dealloc(debug, lines->paths[i], DW_DLA_STRING);
    if (lines->paths)
        dwarf_dealloc(debug, lines->paths, DW_DLA_LIST);
    free(lines->found);
}

const char *lines_path(const struct lines *lines, uint64_t file)
{
    uint64_t index = lines->version >= 5 ? file : file - 1;
    return index < (uint64_t)lines->path_count ? lines->paths[index] : NULL;
}
