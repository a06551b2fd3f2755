#include "pmp/object/exports.h"

enum { LONGEST_CHAIN = 256, LONGEST_NAME = 127 };

struct exports exports_open(const struct elf_file *file)
{
    struct exports exports = {.file = file};
    const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    Elf64_Dyn rows[512];
    size_t size = segment ? elf_file_read(file, segment->p_vaddr, rows, sizeof(rows)) : 0;
    for (const Elf64_Dyn *row = rows; row < rows + size / sizeof(*row) && row->d_tag; row++) {
        uint64_t *value = row->d_tag == DT_SYMTAB     ? &exports.symbols
                          : row->d_tag == DT_STRTAB   ? &exports.names
                          : row->d_tag == DT_STRSZ    ? &exports.names_size
                          : row->d_tag == DT_HASH     ? &exports.hash
                          : row->d_tag == DT_GNU_HASH ? &exports.gnu_hash
                                                      : NULL;
        if (value)
            *value = row->d_un.d_val;
    }
    return exports;
}

// 0 if it cannot be read.
static uint32_t table_word(const struct exports *exports, uint64_t table, uint64_t index)
{
    uint32_t word = 0;
    elf_file_read(exports->file, table + index * sizeof(word), &word, sizeof(word));
    return word;
}

static struct export export_of(const Elf64_Sym *symbol)
{
    bool has_address = symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
                       ELF64_ST_TYPE(symbol->st_info) != STT_TLS;
    return has_address ? (struct export){symbol->st_value, symbol->st_size} : (struct export){0};
}

static struct export export_if_named(const struct exports *exports, uint64_t index,
                                     const char *name)
{
    Elf64_Sym symbol;
    char found[LONGEST_NAME + 1];
    size_t size = strlen(name) + 1;
    bool is_it =
        size <= sizeof(found) &&
        elf_file_read(exports->file, exports->symbols + index * sizeof(symbol), &symbol,
                      sizeof(symbol)) == sizeof(symbol) &&
        elf_file_read(exports->file, exports->names + symbol.st_name, found, size) == size &&
        memcmp(found, name, size) == 0;
    return is_it ? export_of(&symbol) : (struct export){0};
}

static struct export find_by_gnu_hash(const struct exports *exports, const char *name)
{
    struct {
        uint32_t bucket_count, first_hashed, filter_size, filter_shift;
    } head = {0};
    elf_file_read(exports->file, exports->gnu_hash, &head, sizeof(head));
    if (!head.bucket_count)
        return (struct export){0};
    uint64_t buckets = exports->gnu_hash + sizeof(head) + head.filter_size * sizeof(uint64_t);
    uint32_t hash = elf_gnu_hash(name);
    uint64_t first = table_word(exports, buckets, hash % head.bucket_count);
    struct export found = {0};
    uint32_t chain[LONGEST_CHAIN];
    uint64_t chain_vaddr =
        buckets + (head.bucket_count + first - head.first_hashed) * sizeof(*chain);
    size_t len = first ? elf_file_read(exports->file, chain_vaddr, chain, sizeof(chain)) : 0;
    // The lowest bit marks the last of a chain.
    for (size_t i = 0; i < len / sizeof(*chain) && !found.elf_vaddr && !(i && chain[i - 1] & 1);
         i++)
        if ((chain[i] | 1) == (hash | 1))
            found = export_if_named(exports, first + i, name);
    return found;
}

static struct export find_by_hash(const struct exports *exports, const char *name)
{
    enum { HEAD_WORDS = 2 };
    uint64_t bucket_count = table_word(exports, exports->hash, 0);
    uint64_t index = bucket_count ? table_word(exports, exports->hash,
                                               HEAD_WORDS + elf_hash(name) % bucket_count)
                                  : 0;
    struct export found = {0};
    for (int i = 0; index && i < LONGEST_CHAIN && !found.elf_vaddr; i++) {
        found = export_if_named(exports, index, name);
        index = table_word(exports, exports->hash, HEAD_WORDS + bucket_count + index);
    }
    return found;
}

struct export exports_find(const struct exports *exports, const char *name)
{
    return exports->gnu_hash ? find_by_gnu_hash(exports, name)
           : exports->hash   ? find_by_hash(exports, name)
                             : (struct export){0};
}

struct export exports_find_hidden(const struct exports *exports, const char *name)
{
    struct bytes symbols = elf_file_section_bytes(exports->file, ".symtab"),
                 names = elf_file_section_bytes(exports->file, ".strtab");
    size_t size = strlen(name) + 1;
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.data + at, sizeof(symbol));
        if (symbol.st_name + size <= names.size &&
            memcmp(names.data + symbol.st_name, name, size) == 0 && export_of(&symbol).elf_vaddr)
            return export_of(&symbol);
    }
    return (struct export){0};
}
