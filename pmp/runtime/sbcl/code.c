#include "pmp/runtime/sbcl/code.h"

void lisp_codes_clear(struct lisp_codes *codes)
{
    vec_each(code, &codes->known)
        lisp_functions_deinit(&code->functions);
    vec_deinit(&codes->known);
    int_map_deinit(&codes->by_pc);
    int_map_deinit(&codes->by_addr);
    peek_deinit(&codes->own_memory);
    codes->name_bytes = 0;
}

// A header has the size of the whole, and then that of the constants before the instructions. The
// first word after those has a serial number.
static bool read_header(struct peek *memory, uint64_t addr, struct lisp_code *code)
{
    enum { LEAST_CONSTANTS = 32, SIZE_MASK = 0x3fffff, SAMPLED = 64 };
    uint64_t header = peek_word(memory, addr), size = (header >> 32 & SIZE_MASK) * LISP_WORD;
    if ((uint8_t)header != LISP_CODE)
        return false;
    uint64_t constants = (uint32_t)peek_word(memory, addr + LISP_WORD);
    if (constants % LISP_WORD || constants < LEAST_CONSTANTS || constants >= size)
        return false;
    *code = (struct lisp_code){addr, .instructions = {addr + constants, size - constants}};
    uint8_t first[SAMPLED] = {0};
    peek_bytes(memory, addr + constants, first,
               size - constants < SAMPLED ? size - constants : SAMPLED);
    code->stamp = hash_bytes(first, sizeof(first)) ^ hash_u64(size << 32 | constants);
    return !memory->failed;
}

static bool is_unchanged(struct peek *memory, const struct lisp_code *code)
{
    struct lisp_code now;
    return read_header(memory, code->addr, &now) && now.stamp == code->stamp;
}

static bool read_functions(struct lisp_codes *codes, const struct peek *memory,
                           const struct lisp_code *code, struct lisp_functions *functions)
{
    peek_start(&codes->own_memory, memory->target);
    codes->heap.memory = &codes->own_memory;
    return is_unchanged(&codes->own_memory, code) &&
           lisp_functions_read(&codes->heap, code->addr, code->instructions.size, functions);
}

// Other threads run on, and a collection can put one name where another was. So they are read
// twice.
static bool read_names(struct lisp_codes *codes, const struct peek *memory, struct lisp_code *code)
{
    struct lisp_functions *first = &code->functions;
    CLEANUP(lisp_functions_deinit) struct lisp_functions second = {0};
    if (read_functions(codes, memory, code, first) &&
        read_functions(codes, memory, code, &second) && first->names.len == second.names.len &&
        memcmp(first->names.data, second.names.data, second.names.len) == 0)
        return true;
    lisp_functions_deinit(first);
    return false;
}

// Returns one more than a place in `known`, or 0 if there is no code object at `addr`.
static uint64_t place_of(struct lisp_codes *codes, struct peek *memory, uint64_t addr)
{
    struct lisp_code code;
    if (!read_header(memory, addr, &code))
        return 0;
    uint64_t place = int_map_get(&codes->by_addr, addr);
    if (place && codes->known.data[place - 1].stamp == code.stamp)
        return place;
    if (!read_names(codes, memory, &code))
        return 0;
    vec_push(&codes->known, code);
    codes->name_bytes += code.functions.names.cap;
    int_map_set(&codes->by_addr, addr, codes->known.len);
    return codes->known.len;
}

static uint64_t search_back(struct lisp_codes *codes, struct peek *memory, uint64_t pc)
{
    enum { FARTHEST = 512 << 10, MOST_TRIES = 8 };
    struct lisp_code code;
    unsigned tries = 0;
    for (uint64_t addr = pc - pc % LISP_ALIGNMENT;
         pc - addr < FARTHEST && tries < MOST_TRIES && !memory->failed; addr -= LISP_ALIGNMENT) {
        if (!read_header(memory, addr, &code)) {
            // What only looks like a header can lead anywhere.
            peek_take_failure(memory);
            peek_word(memory, addr);
            continue;
        }
        tries++;
        uint64_t place = place_of(codes, memory, addr);
        if (place)
            return address_range_has(code.instructions, pc) ? place : 0;
    }
    return 0;
}

const struct lisp_code *lisp_codes_find(struct lisp_codes *codes, struct peek *memory, uint64_t pc)
{
    enum { MOST_SITES = 1 << 16, MOST_NAME_BYTES = 8 << 20 };
    if (!address_range_has(codes->spaces[0], pc) && !address_range_has(codes->spaces[1], pc))
        return NULL;
    if (codes->by_pc.count >= MOST_SITES || codes->name_bytes > MOST_NAME_BYTES)
        lisp_codes_clear(codes);
    peek_take_failure(memory);
    uint64_t place = int_map_get(&codes->by_pc, pc);
    if (!place || !is_unchanged(memory, &codes->known.data[place - 1])) {
        peek_take_failure(memory);
        place = search_back(codes, memory, pc);
        if (!place)
            return NULL;
        int_map_set(&codes->by_pc, pc, place);
    }
    return &codes->known.data[place - 1];
}

bool lisp_codes_check(struct lisp_codes *codes, struct peek *memory, uint64_t first_addr)
{
    enum { ENOUGH = 16 };
    uint64_t addr = first_addr;
    for (int i = 0; i < ENOUGH && (!i || address_range_has(codes->spaces[0], addr)); i++) {
        uint64_t place = place_of(codes, memory, addr);
        if (!place)
            return false;
        struct address_range instructions = codes->known.data[place - 1].instructions;
        addr = instructions.start + instructions.size;
        addr += -addr % LISP_ALIGNMENT;
    }
    // They were read before it was known where symbols keep their packages.
    lisp_codes_clear(codes);
    return true;
}
