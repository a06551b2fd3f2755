#include "pmp/unwind/cfi.h"

#include "pmp/unwind/cfi_check.h"

#include <libunwind.h>

// Exported by 1.6 and 1.8 alike, and in no public header.
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                                       unw_proc_info_t *info, int needs_unwind_info, void *arg);

// libunwind reads tables as if from the target. Each entry is written afresh in one plain form,
// whatever section and version it came from, and served from addresses that no process has.
#define TABLES_ADDR UINT64_C(0xffff800000000000)
#define FUNCTION_ADDR UINT64_C(0x10000)

// libunwind's state for one address. Its expressions point into the tables that it was made from,
// so if it has any, a copy of those follows it.
struct cfi_rule {
    size_t state_size, tables_size;
    bool needs_link;
    _Alignas(unw_word_t) uint8_t bytes[];
};

struct cfi {
    unw_addr_space_t space;
    unw_cursor_t cursor;
    struct registers registers; // where the cursor started
    struct stack_memory *memory;
    bool has_moved; // since then
    int missing_register;

    VEC(uint8_t) tables; // of the entry in hand
    struct bytes served; // at TABLES_ADDR
    struct {
        bool is_active, has_expressions, has_read_link;
        uint64_t ip, function_size;
        struct cfi_rule *rule;
    } making;
};

static void put(struct cfi *cfi, const void *bytes, size_t size)
{
    vec_reserve(&cfi->tables, cfi->tables.len + size);
    if (size)
        memcpy(cfi->tables.data + cfi->tables.len, bytes, size);
    cfi->tables.len += size;
}

static void put_uint(struct cfi *cfi, uint64_t value, size_t size)
{
    put(cfi, &value, size);
}

// Five bytes hold any value that fits 32 bits, with or without a sign.
static void put_leb(struct cfi *cfi, int32_t value)
{
    for (int i = 0; i < 5; i++)
        put_uint(cfi, ((int64_t)value >> 7 * i & 0x7f) | (i < 4 ? 0x80 : 0), 1);
}

static void put_instructions(struct cfi *cfi, const struct frame_entry *entry,
                             struct bytes instructions)
{
    size_t start = cfi->tables.len;
    put(cfi, instructions.data, instructions.size);
    cfi_simplify(entry, cfi->tables.data + start, instructions.size);
}

static void set_uint32(struct cfi *cfi, size_t offset, uint32_t value)
{
    memcpy(cfi->tables.data + offset, &value, sizeof(value));
}

// Pads with DW_CFA_nop, since libunwind reads whole aligned words.
static void end_record(struct cfi *cfi, size_t start)
{
    put_uint(cfi, 0, -cfi->tables.len % 8);
    set_uint32(cfi, start, cfi->tables.len - start - 4);
}

// A search table of one row, a CIE and an FDE.
static void write_tables(struct cfi *cfi, const struct frame_entry *entry)
{
    cfi->tables.len = 0;
    put_uint(cfi, 0, 8);

    size_t cie = cfi->tables.len;
    put_uint(cfi, 0, 8); // length and id
    put(cfi, "\1", 2);   // version 1, no augmentation
    put_leb(cfi, (int32_t)entry->code_alignment);
    put_leb(cfi, (int32_t)entry->data_alignment);
    put_uint(cfi, entry->return_column, 1);
    put_instructions(cfi, entry, entry->initial_instructions);
    end_record(cfi, cie);

    size_t fde = cfi->tables.len;
    put_uint(cfi, 0, 4);
    put_uint(cfi, fde + 4 - cie, 4);
    put_uint(cfi, FUNCTION_ADDR, 8);
    put_uint(cfi, entry->end - entry->start, 8);
    put_instructions(cfi, entry, entry->instructions);
    end_record(cfi, fde);
    set_uint32(cfi, 4, fde);
    cfi->served = (struct bytes){cfi->tables.data, cfi->tables.len};
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int needs_unwind_info, void *arg)
{
    struct cfi *cfi = arg;
    if (!cfi->making.is_active || ip - FUNCTION_ADDR >= cfi->making.function_size)
        return -UNW_ESTOPUNWIND;
    unw_dyn_info_t table = {
        .start_ip = FUNCTION_ADDR,
        .end_ip = FUNCTION_ADDR + cfi->making.function_size,
        .format = UNW_INFO_FORMAT_IP_OFFSET,
        .u.rti = {.segbase = TABLES_ADDR, .table_data = TABLES_ADDR, .table_len = 1}, // in words
    };
    return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, needs_unwind_info, arg);
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *arg)
{
    (void)space, (void)info, (void)arg;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *addr, void *arg)
{
    (void)space, (void)addr, (void)arg;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t addr, unw_word_t *word, int write,
                      void *arg)
{
    (void)space;
    struct cfi *cfi = arg;
    if (write)
        return -UNW_EINVAL;
    if (addr < TABLES_ADDR)
        return !cfi->making.is_active && stack_memory_read(cfi->memory, addr, word) ? 0
                                                                                    : -UNW_EINVAL;
    struct cursor in = cursor_at(cfi->served, addr - TABLES_ADDR);
    *word = cursor_uint(&in, sizeof(*word));
    return in.failed ? -UNW_EINVAL : 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *arg)
{
    (void)space;
    struct cfi *cfi = arg;
    if (write || number < 0 || number >= REGISTER_COUNT)
        return -UNW_EBADREG;
    cfi->making.has_read_link |= number == REGISTER_LINK;
    *value = cfi->making.is_active ? cfi->making.ip : cfi->registers.value[number];
    if (cfi->making.is_active || registers_has(&cfi->registers, number))
        return 0;
    cfi->missing_register = number;
    return -UNW_EBADREG;
}

struct cfi *cfi_create(void)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    struct cfi *cfi = mem_zeroed(1, sizeof(*cfi));
    cfi->space = unw_create_addr_space(&accessors, 0);
    return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
    if (!cfi)
        return;
    unw_destroy_addr_space(cfi->space);
    vec_deinit(&cfi->tables);
    free(cfi);
}

static int keep_covering_row(void *arg, void *state, size_t size, unw_word_t start, unw_word_t end)
{
    struct cfi *cfi = arg;
    if (cfi->making.ip < start || cfi->making.ip >= end || cfi->making.rule)
        return 0;
    size_t tables_size = cfi->making.has_expressions ? cfi->tables.len : 0;
    struct cfi_rule *rule = mem_resize(NULL, sizeof(*rule) + size + tables_size, 1);
    *rule = (struct cfi_rule){size, tables_size, false};
    memcpy(rule->bytes, state, size);
    memcpy(rule->bytes + size, cfi->tables.data, tables_size);
    cfi->making.rule = rule;
    return -UNW_ESTOPUNWIND;
}

// libunwind's state is opaque, so the rule is tried.
static bool reads_link(struct cfi *cfi, struct cfi_rule *rule)
{
    unw_cursor_t scratch;
    if (!HAS_LINK_REGISTER || unw_init_remote(&scratch, cfi->space, cfi) != 0)
        return false;
    cfi->making.has_read_link = false;
    unw_apply_reg_state(&scratch, rule->bytes);
    return cfi->making.has_read_link;
}

void *cfi_make_rule(struct cfi *cfi, const struct frame_entry *entry, uint64_t elf_vaddr)
{
    struct cfi_traits traits = cfi_check(entry);
    if (!cfi->space || !traits.is_safe || entry->end - entry->start > INT32_MAX ||
        entry->code_alignment > INT32_MAX)
        return NULL;
    write_tables(cfi, entry);
    cfi->making.is_active = true;
    cfi->making.ip = FUNCTION_ADDR + (elf_vaddr - entry->start);
    cfi->making.has_expressions = traits.has_expressions;
    cfi->making.function_size = entry->end - entry->start;
    cfi->making.rule = NULL;

    // A fresh cursor looks up exactly its ip, where one in mid-walk might look up the byte before.
    unw_cursor_t scratch;
    if (unw_init_remote(&scratch, cfi->space, cfi) == 0)
        unw_reg_states_iterate(&scratch, keep_covering_row, cfi);
    if (cfi->making.rule)
        cfi->making.rule->needs_link = reads_link(cfi, cfi->making.rule);
    cfi->making.is_active = false;
    return cfi->making.rule;
}

bool cfi_rule_needs_link(const void *rule)
{
    return ((const struct cfi_rule *)rule)->needs_link;
}

size_t cfi_rule_size(const void *rule)
{
    const struct cfi_rule *made = rule;
    return made ? sizeof(*made) + made->state_size + made->tables_size : 0;
}

void cfi_start(struct cfi *cfi, const struct registers *registers, struct stack_memory *memory)
{
    cfi->registers = *registers;
    cfi->memory = memory;
    cfi->has_moved = false;
    unw_init_remote(&cfi->cursor, cfi->space, cfi);
}

enum cfi_result cfi_apply(struct cfi *cfi, void *rule)
{
    cfi->missing_register = -1;
    struct cfi_rule *made = rule;
    cfi->served = (struct bytes){made->bytes + made->state_size, made->tables_size};
    int result = unw_apply_reg_state(&cfi->cursor, made->bytes);
    cfi->served = (struct bytes){0};
    if (result < 0)
        return cfi->missing_register == REGISTER_FP ? CFI_NEEDS_FP
               : cfi->missing_register >= 0         ? CFI_NEEDS_REGISTER
                                                    : CFI_FAILED;
    cfi->has_moved = true;
    // For a null return address, 1.6 reports a step and 1.8 does not.
    uint64_t pc;
    return result > 0 && cfi_register(cfi, REGISTER_PC, &pc) && pc ? CFI_STEPPED : CFI_NO_CALLER;
}

bool cfi_register(struct cfi *cfi, int number, uint64_t *value)
{
    // libunwind gives the pc under the number of the link register, and a caller's link is lost.
    if (number == REGISTER_LINK)
        return registers_link(&cfi->registers, value) && !cfi->has_moved;
    return unw_get_reg(&cfi->cursor, number == REGISTER_PC ? UNW_REG_IP : number, value) == 0;
}

void cfi_supply_fp(struct cfi *cfi, uint64_t value)
{
    registers_set(&cfi->registers, REGISTER_FP, value);
}
