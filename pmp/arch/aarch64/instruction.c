// The encodings are those of the Arm Architecture Reference Manual, chapter C4.
#include "pmp/arch/instruction.h"

static unsigned bits(uint32_t word, int lowest, int count)
{
    return word >> lowest & ((1u << count) - 1);
}

static int64_t signed_bits(uint32_t word, int lowest, int count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (bits(word, lowest, count) ^ sign) - sign;
}

// Number 31 is the stack pointer in some operands, and the zero register in the others.
static int register_or_sp(uint32_t word, int lowest)
{
    return (int)bits(word, lowest, 5);
}

static int register_or_zero(uint32_t word, int lowest)
{
    return bits(word, lowest, 5) == GENERAL_SP ? NO_REGISTER : register_or_sp(word, lowest);
}

static uint32_t bit_of(int number)
{
    return number == NO_REGISTER ? 0 : 1u << number;
}

static struct instruction make(enum instruction_kind kind, int64_t value, int destination,
                               int source)
{
    return (struct instruction){kind,        INSTRUCTION_SIZE, value,
                                destination, source,           .second = NO_REGISTER};
}

static struct instruction plain(enum instruction_kind kind)
{
    return make(kind, 0, NO_REGISTER, NO_REGISTER);
}

static struct instruction spoils(uint32_t registers)
{
    struct instruction instruction = plain(INSTRUCTION_OTHER);
    instruction.spoiled = registers;
    return instruction;
}

static struct instruction spoils_result(uint32_t word, bool may_be_sp)
{
    return spoils(bit_of(may_be_sp ? register_or_sp(word, 0) : register_or_zero(word, 0)));
}

static struct instruction decode_with_constant(uint32_t word)
{
    enum { ADD = 2, ADD_WITH_TAG, LOGICAL, MOVE_WIDE, MOVE_ZEROING = 2, AND_WITH_FLAGS = 3 };
    bool is_wide = bits(word, 31, 1), subtracts = bits(word, 30, 1), sets_flags = bits(word, 29, 1);
    int64_t amount = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);
    switch (bits(word, 23, 3)) {
    case ADD:
        return is_wide && !sets_flags ? make(INSTRUCTION_MOVE, subtracts ? -amount : amount,
                                             register_or_sp(word, 0), register_or_sp(word, 5))
                                      : spoils_result(word, !sets_flags);
    case ADD_WITH_TAG:
        return spoils_result(word, !bits(word, 22, 1));
    case LOGICAL:
        return spoils_result(word, bits(word, 29, 2) != AND_WITH_FLAGS);
    case MOVE_WIDE:
        if (bits(word, 29, 2) == MOVE_ZEROING && !bits(word, 22, 1))
            return make(INSTRUCTION_CONSTANT, (int64_t)bits(word, 5, 16) << 16 * bits(word, 21, 1),
                        register_or_zero(word, 0), NO_REGISTER);
        return spoils_result(word, false);
    default:
        return spoils_result(word, false);
    }
}

static struct instruction decode_with_registers(uint32_t word)
{
    if ((word & 0xffe0ffe0) == 0xaa0003e0 && register_or_zero(word, 16) != NO_REGISTER) // mov
        return make(INSTRUCTION_MOVE, 0, register_or_zero(word, 0), register_or_zero(word, 16));
    if ((word & 0xbfe0fc00) == 0x8b206000) { // add or sub, of two whole registers, with sp allowed
        struct instruction sum = make(INSTRUCTION_SUM, bits(word, 30, 1) ? -1 : 1,
                                      register_or_sp(word, 0), register_or_sp(word, 5));
        sum.second = register_or_zero(word, 16);
        return sum;
    }
    if ((word & 0x3fe00000) == 0x3a400000) // ccmp, ccmn
        return spoils(0);
    return spoils_result(word, (word & 0x3fe00000) == 0x0b200000);
}

static struct instruction leads_to(enum instruction_kind kind, uint32_t word, int lowest, int count)
{
    int64_t distance = signed_bits(word, lowest, count) * INSTRUCTION_SIZE;
    return make(kind, distance - INSTRUCTION_SIZE, NO_REGISTER, NO_REGISTER);
}

// Each also has forms that check a signature.
static struct instruction decode_through_register(uint32_t word)
{
    enum { JUMP, CALL, RETURN, FOR_STUBS = 16 };
    int target = register_or_sp(word, 5);
    enum instruction_kind kind = INSTRUCTION_JUMP_INDIRECT;
    if (bits(word, 21, 3) == CALL)
        kind = INSTRUCTION_CALL_INDIRECT;
    else if (bits(word, 21, 3) == RETURN && target >= REGISTER_LINK)
        kind = INSTRUCTION_RETURN;
    // The calling convention leaves x16 and x17 to stubs and tail calls.
    else if (bits(word, 21, 3) == JUMP && (target & ~1) == FOR_STUBS)
        kind = INSTRUCTION_JUMP_VIA_SLOT;
    return make(kind, 0, NO_REGISTER, target);
}

static struct instruction decode_branch_or_system(uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000) // b, bl
        return leads_to(bits(word, 31, 1) ? INSTRUCTION_CALL : INSTRUCTION_JUMP, word, 0, 26);
    if ((word & 0x7e000000) == 0x34000000 || (word & 0xff000000) == 0x54000000) // cbz, b.cond
        return leads_to(INSTRUCTION_BRANCH, word, 5, 19);
    if ((word & 0x7e000000) == 0x36000000) // tbz
        return leads_to(INSTRUCTION_BRANCH, word, 5, 14);
    if ((word & 0xfe000000) == 0xd6000000)
        return decode_through_register(word);
    if ((word & 0xff000000) == 0xd4000000) // svc, or else brk and its kin
        return bits(word, 0, 5) == 1 && !bits(word, 21, 3) ? spoils(bit_of(0))
                                                           : plain(INSTRUCTION_TRAP);
    if (word == 0xd503201f) // nop
        return plain(INSTRUCTION_PADDING);
    // To sign the link register does not change where it leads.
    if ((word & 0xffc00000) == 0xd5000000)
        return bits(word, 21, 1) ? spoils_result(word, false) : spoils(0);
    return plain(INSTRUCTION_INVALID);
}

struct access {
    bool is_load, is_vector, is_of_words;
    int first, second;
    int64_t offset, writeback;
};

static struct instruction decode_access(uint32_t word, struct access access)
{
    int base = register_or_sp(word, 5);
    struct instruction instruction;
    if (access.is_vector || !access.is_of_words) {
        instruction =
            access.writeback ? make(INSTRUCTION_MOVE, access.writeback, base, base) : spoils(0);
        if (access.is_load && !access.is_vector)
            instruction.spoiled = bit_of(access.first) | bit_of(access.second);
        return instruction;
    }
    instruction = access.is_load ? make(INSTRUCTION_LOAD, access.offset, access.first, base)
                                 : make(INSTRUCTION_STORE, access.offset, base, access.first);
    instruction.second = access.second;
    instruction.writeback = (int32_t)access.writeback;
    return instruction;
}

static struct instruction decode_pair(uint32_t word)
{
    enum { POST_INDEX = 1, OF_WORDS = 2 };
    unsigned size = bits(word, 30, 2), mode = bits(word, 23, 2);
    bool is_vector = bits(word, 26, 1), is_load = bits(word, 22, 1);
    int scale = is_vector ? 4 << size : size >= OF_WORDS ? 8 : size && !is_load ? 16 : 4;
    int64_t amount = signed_bits(word, 15, 7) * scale;
    return decode_access(word,
                         (struct access){is_load, is_vector, size == OF_WORDS,
                                         register_or_zero(word, 0), register_or_zero(word, 10),
                                         mode == POST_INDEX ? 0 : amount, mode & 1 ? amount : 0});
}

static struct instruction decode_single(uint32_t word)
{
    enum { POST_INDEX = 1, OF_WORD = 3, PREFETCH = 2 };
    unsigned size = bits(word, 30, 2), operation = bits(word, 22, 2), mode = bits(word, 10, 2);
    struct access access = {operation > 0, bits(word, 26, 1), size == OF_WORD,
                            register_or_zero(word, 0), .second = NO_REGISTER};
    bool is_scaled = bits(word, 24, 1);
    // Those with an index register, the atomic ones, and those that check a signature.
    if (!is_scaled && bits(word, 21, 1))
        return spoils((access.is_vector || (mode == 2 && !operation) ? 0 : bit_of(access.first)) |
                      (mode == 3 ? bit_of(register_or_sp(word, 5)) : 0));
    if (size == OF_WORD && operation == PREFETCH)
        return spoils(0);
    int64_t amount = is_scaled ? (int64_t)bits(word, 10, 12) << size : signed_bits(word, 12, 9);
    access.offset = !is_scaled && mode == POST_INDEX ? 0 : amount;
    access.writeback = !is_scaled && mode & 1 ? amount : 0;
    return decode_access(word, access);
}

// ld1, st1 and their kin. HotSpot moves the stack pointer with those of whole registers.
static struct instruction decode_structures(uint32_t word)
{
    static const uint8_t counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    int base = register_or_sp(word, 5);
    if (!bits(word, 23, 1))
        return spoils(0);
    if (bits(word, 24, 1) || register_or_zero(word, 16) != NO_REGISTER)
        return spoils(bit_of(base));
    return make(INSTRUCTION_MOVE, counts[bits(word, 12, 4)] * (8 << bits(word, 30, 1)), base, base);
}

static struct instruction decode_load_or_store(uint32_t word)
{
    enum { EXCLUSIVE, LITERAL, PAIR };
    bool is_vector = bits(word, 26, 1);
    uint32_t first = bit_of(register_or_zero(word, 0)), status = bit_of(register_or_zero(word, 16));
    switch (bits(word, 28, 2)) {
    case EXCLUSIVE:
        if (is_vector)
            return decode_structures(word);
        // casp writes the register after its status register as well.
        return spoils(status | (bits(word, 21, 1) ? status << 1 & ~bit_of(GENERAL_SP) : 0) |
                      (bits(word, 22, 1) ? first | bit_of(register_or_zero(word, 10)) : 0));
    case LITERAL:
        if (!bits(word, 24, 1))
            return spoils(is_vector ? 0 : first);
        // Ordered and tagged accesses, and whole copies, which update all three operands.
        return spoils(first | (bits(word, 10, 1) ? bit_of(register_or_sp(word, 5)) | status : 0));
    case PAIR:
        return decode_pair(word);
    default:
        return decode_single(word);
    }
}

// Only conversions and moves of one lane write a general register.
static struct instruction decode_floating(uint32_t word)
{
    bool converts = (word & 0x5f000000) == 0x1e000000 && (!bits(word, 21, 1) || !bits(word, 10, 6));
    bool is_from_general = bits(word, 17, 2) == 1 || bits(word, 16, 3) == 7;
    bool moves_lane = (word & 0xbfe0ec00) == 0x0e002c00;
    return (converts && !is_from_general) || moves_lane ? spoils_result(word, false) : spoils(0);
}

// Of SVE, the groups that can: addvl and rdvl, counts of elements and of predicates, and lasta.
static struct instruction decode_scalable(uint32_t word)
{
    if ((word & 0xff20f000) == 0x04205000)
        return spoils_result(word, !bits(word, 23, 1));
    bool may_write = (word & 0xff20e000) == 0x0420e000 || (word & 0xff30c000) == 0x25208000 ||
                     (word & 0xff2ee000) == 0x0520a000 || (word & 0xff3ee000) == 0x0530a000;
    return may_write ? spoils_result(word, false) : spoils(0);
}

struct instruction instruction_of_word(uint32_t word)
{
    switch (bits(word, 25, 4)) {
    case 0: // udf, or the matrix extension; all zeros is what cannot be read
        return word && !bits(word, 16, 16) ? plain(INSTRUCTION_TRAP)
               : bits(word, 31, 1)         ? spoils(0)
                                           : plain(INSTRUCTION_INVALID);
    case 1:
    case 3:
        return plain(INSTRUCTION_INVALID);
    case 2:
        return decode_scalable(word);
    case 8:
    case 9:
        return decode_with_constant(word);
    case 10:
    case 11:
        return decode_branch_or_system(word);
    case 5:
    case 13:
        return decode_with_registers(word);
    case 7:
    case 15:
        return decode_floating(word);
    default:
        return decode_load_or_store(word);
    }
}

struct instruction instruction_decode(struct bytes code)
{
    uint32_t word;
    if (code.size < sizeof(word))
        return (struct instruction){.kind = INSTRUCTION_INVALID};
    memcpy(&word, code.data, sizeof(word));
    return instruction_of_word(word);
}

bool word_loads_address(uint32_t word, uint64_t pc, uint64_t *addr)
{
    enum { PAGE = 4096 }; // whatever the size of the process's own
    int64_t distance = signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);
    *addr = bits(word, 31, 1) ? pc - pc % PAGE + distance * PAGE : pc + distance;
    return (word & 0x1f000000) == 0x10000000;
}

static uint32_t written_registers(struct instruction instruction)
{
    switch (instruction.kind) {
    case INSTRUCTION_MOVE:
    case INSTRUCTION_CONSTANT:
    case INSTRUCTION_SUM:
        return instruction.spoiled | bit_of(instruction.destination);
    case INSTRUCTION_LOAD:
        return bit_of(instruction.destination) | bit_of(instruction.second) |
               (instruction.writeback ? bit_of(instruction.source) : 0);
    case INSTRUCTION_STORE:
        return instruction.writeback ? bit_of(instruction.destination) : 0;
    default:
        return instruction.spoiled;
    }
}

bool instruction_writes(struct instruction instruction, int number)
{
    return written_registers(instruction) & bit_of(number);
}

bool instruction_writes_argument(struct instruction instruction)
{
    return written_registers(instruction) & 0xff;
}
