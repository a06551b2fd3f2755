#include "pmp/symbol/symbol_table.h"

#include "collapse/base/text.h"
#include "pmp/symbol/dynamic_symbols.h"
#include "pmp/symbol/elf_contents.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

struct symbol_table symbol_table_load(const struct elf_file *file, bool is_dynamic)
{
    struct symbol_table table = {
        elf_file_section_bytes(file, is_dynamic ? ".dynsym" : ".symtab"),
        elf_file_section_bytes(file, is_dynamic ? ".dynstr" : ".strtab"),
    };
    if (is_dynamic && !table.symbols.size && !file_has_section(file, ".shstrtab"))
        table = dynamic_symbols_load(file);
    bool names_end = table.names.size && !table.names.data[table.names.size - 1];
    return names_end ? table : (struct symbol_table){0};
}

static Elf64_Sym entry_at(struct symbol_table table, uint64_t index)
{
    Elf64_Sym entry = {0};
    if (index < table.symbols.size / sizeof(entry))
        memcpy(&entry, table.symbols.data + index * sizeof(entry), sizeof(entry));
    return entry;
}

const char *symbol_table_name(struct symbol_table table, uint64_t index)
{
    uint32_t offset = entry_at(table, index).st_name;
    return offset < table.names.size && table.names.data[offset]
               ? (const char *)table.names.data + offset
               : NULL;
}

// The vdso's clock_gettime is called by libc's, and the two should not look alike.
static bool is_vdso_name(const struct symbol *symbol)
{
    return text_starts_with(symbol->name, "__vdso_");
}

// Among aliases: read before __read and __libc_read, free before cfree, open before open64.
static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
    int order = COMPARE(!a->size, !b->size) ?: COMPARE(is_vdso_name(b), is_vdso_name(a))
                    ?: COMPARE(b->is_function, a->is_function)
                    ?: COMPARE(b->is_exported, a->is_exported)
                    ?: COMPARE(strspn(a->name, "_"), strspn(b->name, "_"))
                    ?: COMPARE(a->is_old_version, b->is_old_version)
                    ?: COMPARE(a->is_local, b->is_local)
                    ?: COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"))
                    ?: strcmp(b->name, a->name);
    return order < 0;
}

static void offer(struct symbol *best, const struct symbol *symbol)
{
    if (!symbol->name)
        return;
    bool is_alias = best->name && symbol->elf_vaddr == best->elf_vaddr;
    uint64_t section_end = is_alias ? best->section_end ?: symbol->section_end : 0;
    if (is_alias ? is_better_alias(symbol, best)
                 : !best->name || symbol->elf_vaddr > best->elf_vaddr)
        *best = *symbol;
    if (is_alias)
        best->section_end = section_end;
}

// Where the code section that holds the symbol ends, or 0 if it lies in none.
static uint64_t code_section_end(const struct elf_file *file, const Elf64_Sym *entry)
{
    GElf_Shdr header;
    bool is_code = gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &header) &&
                   (header.sh_flags & SHF_EXECINSTR) &&
                   entry->st_value - header.sh_addr < header.sh_size;
    return is_code ? header.sh_addr + header.sh_size : 0;
}

static bool is_of_kind(const struct elf_file *file, const Elf64_Sym *entry, enum symbol_kind kind)
{
    int type = ELF64_ST_TYPE(entry->st_info);
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return false;
    if (kind != SYMBOL_CODE)
        return type == (kind == SYMBOL_DATA ? STT_OBJECT : STT_GNU_IFUNC);
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && code_section_end(file, entry));
}

// Returns false if the table is damaged.
static bool match_table(const struct elf_file *file, bool is_dynamic, enum symbol_kind kind,
                        struct addresses wanted, struct symbol_match *matches)
{
    struct symbol_table table = symbol_table_load(file, is_dynamic);
    struct bytes versions =
        is_dynamic ? elf_file_section_bytes(file, ".gnu.version") : (struct bytes){0};
    bool is_sound =
        table.symbols.size || !file_has_section(file, is_dynamic ? ".dynsym" : ".symtab");

    for (size_t index = 1; index < table.symbols.size / sizeof(Elf64_Sym); index++) {
        Elf64_Sym entry = entry_at(table, index);
        is_sound &= entry.st_name < table.names.size;
        size_t first = addresses_from(wanted, entry.st_value);
        if (first == wanted.len || !is_of_kind(file, &entry, kind))
            continue;
        struct cursor version = cursor_at(versions, 2 * index);
        struct symbol symbol = {
            .name = symbol_table_name(table, index),
            .elf_vaddr = entry.st_value,
            .size = entry.st_size,
            .section_end = entry.st_size || is_dynamic ? 0 : code_section_end(file, &entry),
            .is_exported = is_dynamic,
            .is_old_version = cursor_uint(&version, 2) & VERSION_IS_HIDDEN,
            .is_local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL ||
                        ELF64_ST_VISIBILITY(entry.st_other) == STV_HIDDEN,
            .is_function = ELF64_ST_TYPE(entry.st_info) == STT_FUNC,
        };
        offer(&matches[first].before, &symbol);
        for (size_t i = first; i < wanted.len && wanted.data[i] - entry.st_value < symbol.size; i++)
            offer(&matches[i].covering, &symbol);
    }
    return is_sound;
}

struct error *symbol_table_match(const struct elf_file *file, enum symbol_kind kind,
                                 struct addresses elf_vaddrs, struct symbol_match *matches)
{
    bool is_sound = match_table(file, true, kind, elf_vaddrs, matches);
    is_sound &= match_table(file, false, kind, elf_vaddrs, matches);
    for (size_t i = 1; i < elf_vaddrs.len; i++)
        offer(&matches[i].before, &matches[i - 1].before);
    return is_sound ? NULL : error_new("its symbol table is damaged");
}
