#include "pmp/symbol/dynamic_symbols.h"

#include "pmp/object/exports.h"

enum { MAX_TABLE_SIZE = 256 << 20 };

static struct bytes loaded_bytes(const struct elf_file *file, uint64_t elf_vaddr, uint64_t size)
{
    vec_each(segment, &file->segments) {
        uint64_t into = elf_vaddr - segment->p_vaddr, offset = segment->p_offset + into;
        if (segment->p_type != PT_LOAD || into >= segment->p_filesz || offset > file->size ||
            !elf_vaddr || size > MAX_TABLE_SIZE)
            continue;
        Elf_Data *data = elf_getdata_rawchunk(file->elf, offset, size, ELF_T_BYTE);
        if (data && data->d_buf)
            return (struct bytes){data->d_buf, data->d_size};
        break;
    }
    return (struct bytes){0};
}

// Nothing says how many symbols there are, but the last of them ends the last hash chain.
static uint64_t count_from_gnu_hash(const struct elf_file *file, uint64_t elf_vaddr)
{
    struct cursor in = cursor_at(loaded_bytes(file, elf_vaddr, 16), 0);
    uint64_t bucket_count = cursor_uint(&in, 4), first_hashed = cursor_uint(&in, 4);
    uint64_t buckets_vaddr = elf_vaddr + 16 + 8 * cursor_uint(&in, 4), last = 0;
    for (in = cursor_at(loaded_bytes(file, buckets_vaddr, 4 * bucket_count), 0);
         cursor_remaining(&in);) {
        uint64_t first = cursor_uint(&in, 4);
        last = first > last ? first : last;
    }
    if (last < first_hashed)
        return first_hashed;
    uint32_t chain[1024];
    size_t len = elf_file_read(file, buckets_vaddr + 4 * (bucket_count + last - first_hashed),
                               chain, sizeof(chain)) /
                 sizeof(*chain);
    for (size_t i = 0; i < len; i++)
        if (chain[i] & 1)
            return last + i + 1;
    return 0;
}

struct symbol_table dynamic_symbols_load(const struct elf_file *file)
{
    struct exports tables = exports_open(file);
    struct cursor hash = cursor_at(loaded_bytes(file, tables.hash, 8), 4);
    uint64_t count = cursor_uint(&hash, 4) ?: count_from_gnu_hash(file, tables.gnu_hash);
    return (struct symbol_table){loaded_bytes(file, tables.symbols, count * sizeof(Elf64_Sym)),
                                 loaded_bytes(file, tables.names, tables.names_size)};
}
