#include "pmp/runtime/beam/tables.h"

#include "pmp/arch/beam.h"

#include <sys/param.h>

enum { WORD = 8 };
enum { TABLE_SLOTS = 192, TABLE_COUNT = 208, TABLE_PLACEHOLDER = 272, TABLE_RECORD_SIZE = 296 };
enum { ATOMS_ROOM = 108, ATOMS_COUNT = 116, ATOMS_PARTS = 120, ATOM_LENGTH = 24, ATOM_TEXT = 32 };
enum { ATOMS_IN_PART = 1024, LONGEST_ATOM = 1024 };
enum { PID_TAG = 0x3, PID_TAG_BITS = 4, ATOM_TAG = 0xb, ATOM_TAG_BITS = 6 };

// With room for a frame pointer, which follows the stack pointer.
static const struct beam_layout layouts[] = {
    {776, 48, 88, 136, 256, 392, 640, 672}, // OTP 25 and 26
    {760, 32, 88, 200, 248, 336, 624, 656}, // 27 and 28
    {768, 32, 88, 200, 248, 336, 624, 656}, // 29
};

static struct beam_layout for_this_cpu(struct beam_layout row)
{
    uint32_t less = beam_keeps_frame_pointer ? 0 : WORD;
    return (struct beam_layout){
        row.size - less,        row.registration,     row.stack,        row.stack_end - less,
        row.instruction - less, row.own_queue - less, row.state - less, row.incoming_queue - less};
}

static bool has_tag(uint64_t term, uint64_t tag, int bits)
{
    return term % (1u << bits) == tag;
}

bool beam_is_pid(uint64_t term)
{
    return has_tag(term, PID_TAG, PID_TAG_BITS);
}

// From 26, the low bits of the number are turned round, so that neighbours share no cache line.
uint64_t beam_pid_number(const struct beam_tables *tables, uint64_t term)
{
    enum { IN_LINE = 8 };
    if (tables->has_plain_ids)
        return (uint32_t)term >> PID_TAG_BITS;
    uint64_t data = term >> PID_TAG_BITS, slot = data % tables->slot_count;
    return data - slot + slot / IN_LINE + slot % IN_LINE * (tables->slot_count / IN_LINE);
}

bool beam_atom_append(const struct beam_tables *tables, struct peek *memory, uint64_t term,
                      struct text *text)
{
    enum { BOXED_TAG = 2, BOXED_MASK = 7, BINARY_DATA = 16 };
    uint64_t number = term >> ATOM_TAG_BITS;
    if (!has_tag(term, ATOM_TAG, ATOM_TAG_BITS) ||
        number >= peek_uint(memory, tables->atoms + ATOMS_COUNT, sizeof(uint32_t)))
        return false;
    uint64_t parts = peek_word(memory, tables->atoms + ATOMS_PARTS);
    uint64_t part = peek_word(memory, parts + number / ATOMS_IN_PART * WORD);
    uint64_t atom = peek_word(memory, part + number % ATOMS_IN_PART * WORD);
    uint64_t data = peek_word(memory, atom + ATOM_TEXT);
    size_t len = peek_uint(memory, atom + ATOM_LENGTH, sizeof(uint16_t));
    // From 28 the text is a binary.
    if (tables->has_boxed_atoms && (data & BOXED_MASK) == BOXED_TAG)
        data = (data & ~(uint64_t)BOXED_MASK) + BINARY_DATA;
    char bytes[LONGEST_ATOM];
    if (len > sizeof(bytes) || !peek_bytes(memory, data, bytes, len) || peek_take_failure(memory))
        return false;
    text_append(text, bytes, len);
    return true;
}

static bool is_atom(const struct beam_tables *tables, struct peek *memory, uint64_t term,
                    const char *expected)
{
    CLEANUP(text_deinit) struct text text = {0};
    return beam_atom_append(tables, memory, term, &text) && strcmp(text_str(&text), expected) == 0;
}

// Both look at the numbers first, so that a search follows few pointers.
static bool take_atoms(struct beam_tables *tables, struct peek *memory, uint64_t addr)
{
    enum { FEWEST = 500 };
    int32_t room = peek_int32(memory, addr + ATOMS_ROOM),
            count = peek_int32(memory, addr + ATOMS_COUNT);
    if (count < FEWEST || room % ATOMS_IN_PART || count > room || room - count > ATOMS_IN_PART)
        return false;
    tables->atoms = addr;
    tables->has_boxed_atoms = false;
    if (is_atom(tables, memory, ATOM_TAG, "false"))
        return true;
    tables->has_boxed_atoms = true;
    return is_atom(tables, memory, ATOM_TAG, "false");
}

static bool take_processes(struct beam_tables *tables, struct peek *memory, uint64_t addr)
{
    enum { FEWEST = 1 << 10, MOST = 1 << 27, SMALLEST = 512, LARGEST = 2048 };
    uint64_t count = peek_uint(memory, addr + TABLE_COUNT, sizeof(uint32_t));
    uint64_t size = peek_word(memory, addr + TABLE_RECORD_SIZE);
    // Before 26 only the placeholder's symbol has the size.
    size = tables->placeholder_symbol.size ?: size;
    if (count < FEWEST || count > MOST || !powerof2(count) || size < SMALLEST || size > LARGEST)
        return false;
    tables->slots = peek_word(memory, addr + TABLE_SLOTS);
    tables->slot_count = count;
    tables->placeholder =
        tables->placeholder_symbol.start ?: peek_word(memory, addr + TABLE_PLACEHOLDER);
    tables->layout.size = size;
    return peek_word(memory, peek_word(memory, tables->slots)) == PID_TAG;
}

typedef bool table_taker(struct beam_tables *tables, struct peek *memory, uint64_t addr);

// From 29, a stripped emulator has no symbol for either.
static bool find_table(const struct runtime_module *module, const char *symbol, table_taker *take,
                       struct peek *memory, struct beam_tables *tables)
{
    enum { LARGEST_DATA = 8 << 20 };
    uint64_t named = runtime_module_symbol(module, symbol).start;
    if (named)
        return take(tables, memory, named);
    struct address_range whole = runtime_module_extent(module);
    uint64_t start = roundup(runtime_module_data(module).start, WORD);
    for (uint64_t addr = start; address_range_has(whole, addr) && addr - start < LARGEST_DATA;
         addr += WORD) {
        peek_take_failure(memory);
        if (take(tables, memory, addr))
            return true;
    }
    return false;
}

// The first process is the same in every node, so it checks the row and shows one more offset.
static bool learn_from_init(struct beam_tables *tables, struct peek *memory)
{
    uint64_t init = peek_word(memory, tables->slots);
    uint64_t registration = peek_word(memory, init + tables->layout.registration);
    for (uint32_t at = 0; at + 3 * WORD <= tables->layout.state; at += WORD)
        if (is_atom(tables, memory, peek_word(memory, init + at), "erl_init") &&
            is_atom(tables, memory, peek_word(memory, init + at + WORD), "start"))
            tables->first_call = at;
    return tables->first_call &&
           is_atom(tables, memory, peek_word(memory, registration + BEAM_REGISTERED_NAME), "init");
}

bool beam_tables_find(const struct runtime_module *module, struct peek *memory,
                      struct beam_tables *tables, struct text *trouble)
{
    uint64_t release_addr = runtime_module_symbol(module, "etp_otp_release").start;
    char release[8];
    tables->has_plain_ids =
        release_addr && !strcmp(peek_string(memory, release_addr, release, sizeof(release)), "25");
    tables->placeholder_symbol = runtime_module_symbol(module, "erts_invalid_process");
    bool is_found = find_table(module, "erts_proc", take_processes, memory, tables) &&
                    find_table(module, "erts_atom_table", take_atoms, memory, tables);
    peek_take_failure(memory);
    for (size_t i = 0; is_found && i < ARRAY_LEN(layouts); i++)
        if (for_this_cpu(layouts[i]).size == tables->layout.size)
            tables->layout = for_this_cpu(layouts[i]);
    if (tables->layout.state && learn_from_init(tables, memory))
        return true;
    if (module->has_had_time)
        text_printf(trouble, is_found ? "pmp knows OTP 25 to 29, and this is laid out otherwise"
                                      : "their table was not found");
    return false;
}

bool beam_tables_list(const struct beam_tables *tables, const struct target *target,
                      beam_process_list *processes)
{
    enum { PART = 1 << 14 };
    CLEANUP(free_ptr) uint64_t *slots = mem_resize(NULL, PART, WORD);
    processes->len = 0;
    for (uint64_t done = 0; done < tables->slot_count; done += PART) {
        size_t count = MIN(PART, tables->slot_count - done);
        if (!target_read_all(target, tables->slots + done * WORD, slots, count * WORD))
            return false;
        for (size_t i = 0; i < count; i++)
            if (slots[i] && slots[i] != tables->placeholder)
                vec_push(processes, slots[i]);
    }
    return true;
}
