#include "pmp/arch/instruction.h"

// What follows each opcode, sixteen to a row:
//   .  nothing        m  ModRM              b  8-bit immediate    B  ModRM and one
//   z  16 or 32 bits  Z  ModRM and those    w  16 bits            e  24 bits
//   v  up to 64 bits  a  an address         g  ModRM, and for TEST an immediate
//   p  (a prefix)     x  (invalid)
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp"
                                     "................"
                                     "xxxmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "aaaa....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZe.w..bx."
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbzzxb...."
                                     "p.pp..gg......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmxxmmmm"
                                     "zzzzzzzzzzzzzzzz"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmxx...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

enum { PC_RELATIVE = -2 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A };

struct fields {
    int map, opcode, rex;
    bool is_vector, has_16_bit_operand, has_32_bit_address, has_f3_prefix;
    int reg, extension; // ModRM's middle field, with and without REX.R
    int rm;             // the register operand, or NO_REGISTER
    int base;           // of a memory operand that has no index
    int64_t displacement, immediate;
};

static void read_opcode(struct cursor *in, struct fields *fields)
{
    int byte = cursor_uint(in, 1);
    for (; one_byte_forms[byte] == 'p' && !in->failed; byte = cursor_uint(in, 1)) {
        fields->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        fields->has_16_bit_operand |= byte == 0x66;
        fields->has_32_bit_address |= byte == 0x67;
        fields->has_f3_prefix |= byte == 0xf3;
    }
    fields->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
    if (fields->is_vector) {
        uint64_t payload = cursor_uint(in, byte == 0xc5 ? 1 : byte == 0xc4 ? 2 : 3);
        fields->map = byte == 0xc5 ? MAP_0F : (int)(payload & 7);
        in->failed |= fields->map == MAP_ONE_BYTE;
        // The prefix holds REX's R, X and B inverted; its short form has only the first.
        fields->rex = (int)(~payload >> 5) & (byte == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
        fields->has_f3_prefix = (payload >> (byte == 0xc5 ? 0 : 8) & 3) == 2;
    } else if (byte == 0x0f) {
        fields->map = MAP_0F;
    }
    if (fields->map != MAP_ONE_BYTE)
        byte = cursor_uint(in, 1);
    if (!fields->is_vector && fields->map == MAP_0F && (byte == 0x38 || byte == 0x3a)) {
        fields->map = byte == 0x38 ? MAP_0F38 : MAP_0F3A;
        byte = cursor_uint(in, 1);
    }
    fields->opcode = byte;
}

static void read_modrm(struct cursor *in, struct fields *fields)
{
    int modrm = cursor_uint(in, 1), mode = modrm >> 6, low = modrm & 7;
    int high_bit = fields->rex & REX_B ? 8 : 0;
    fields->extension = modrm >> 3 & 7;
    fields->reg = fields->extension | (fields->rex & REX_R ? 8 : 0);
    if (mode == 3) {
        fields->rm = low | high_bit;
        return;
    }
    bool has_sib = low == RSP, has_index = false;
    if (has_sib) {
        int sib = cursor_uint(in, 1);
        has_index = (sib >> 3 & 7) != RSP || (fields->rex & REX_X);
        low = sib & 7;
    }
    bool has_base = mode != 0 || low != RBP;
    if (!has_index && (has_base || !has_sib))
        fields->base = has_base ? low | high_bit : PC_RELATIVE;
    if (mode != 0 || !has_base)
        fields->displacement = cursor_int(in, mode == 1 ? 1 : 4);
}

static void read_operands(struct cursor *in, struct fields *fields)
{
    int form = fields->map == MAP_ONE_BYTE ? one_byte_forms[fields->opcode]
               : fields->map == MAP_0F3A   ? 'B'
               : fields->map != MAP_0F     ? 'm'
                                           : two_byte_forms[fields->opcode];
    // Vector encodings fill gaps in the two-byte map.
    if (fields->is_vector && form == 'x')
        form = 'm';
    in->failed |= form == 'x' || form == 'p';
    if (strchr("mBZg", form))
        read_modrm(in, fields);
    if (form == 'g' && fields->extension < 2)
        form = fields->opcode & 1 ? 'z' : 'b';

    bool is_wide = fields->rex & REX_W;
    size_t word = fields->has_16_bit_operand && !is_wide ? 2 : 4;
    size_t size = strchr("bB", form)   ? 1
                  : strchr("zZ", form) ? word
                  : form == 'v'        ? (is_wide ? 8 : word)
                  : form == 'a'        ? (fields->has_32_bit_address ? 4 : 8)
                  : form == 'w'        ? 2
                  : form == 'e'        ? 3
                                       : 0;
    if (size)
        fields->immediate = cursor_int(in, size);
}

#define WITH_REGISTERS(what, amount, destination, source) \
    ((struct instruction){INSTRUCTION_##what, 0, (amount), (destination), (source)})
#define DECODED(what, amount) WITH_REGISTERS(what, amount, NO_REGISTER, NO_REGISTER)

static struct instruction writing(int destination)
{
    return WITH_REGISTERS(OTHER, 0, destination, NO_REGISTER);
}

// Only whole words are followed, and only between registers and addresses that have no index.
static struct instruction copying(const struct fields *fields, enum instruction_kind kind,
                                  int destination, int source, int64_t offset)
{
    if (fields->rex & REX_W && destination >= 0 && source >= 0)
        return (struct instruction){kind, 0, offset, destination, source};
    return writing(kind == INSTRUCTION_STORE ? NO_REGISTER : destination);
}

static struct instruction classify_group_ff(const struct fields *fields)
{
    switch (fields->extension) {
    case 0:
    case 1:
        return writing(fields->rm);
    case 2:
        return DECODED(CALL_INDIRECT, 0);
    case 4:
        return fields->base == PC_RELATIVE ? DECODED(JUMP_VIA_SLOT, 0) : DECODED(JUMP_INDIRECT, 0);
    case 6:
        return WITH_REGISTERS(PUSH, 0, NO_REGISTER, fields->rm);
    default:
        return DECODED(TRAP, 0);
    }
}

static struct instruction classify_one_byte(const struct fields *fields)
{
    enum { ADD = 0, NOT = 2, NEG = 3, SUB = 5, CMP = 7 };
    int opcode = fields->opcode, in_opcode = (opcode & 7) | (fields->rex & REX_B ? 8 : 0);
    switch (opcode) {
    case 0x00 ... 0x37:
        return writing((opcode & 7) == 1   ? fields->rm
                       : (opcode & 7) == 3 ? fields->reg
                       : (opcode & 7) == 5 ? RAX
                                           : NO_REGISTER);
    case 0x50 ... 0x57:
        return WITH_REGISTERS(PUSH, 0, NO_REGISTER, in_opcode);
    case 0x58 ... 0x5f:
        return WITH_REGISTERS(POP, 0, in_opcode, NO_REGISTER);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return DECODED(PUSH, 0);
    case 0x8f:
    case 0x9d:
        return WITH_REGISTERS(POP, 0, fields->rm, NO_REGISTER);
    case 0x63:
    case 0x69:
    case 0x6b:
        return writing(fields->reg);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return DECODED(BRANCH, fields->immediate);
    case 0x81:
    case 0x83:
        if (fields->extension == ADD || fields->extension == SUB)
            return copying(fields, INSTRUCTION_MOVE, fields->rm, fields->rm,
                           fields->extension == ADD ? fields->immediate : -fields->immediate);
        return writing(fields->extension == CMP ? NO_REGISTER : fields->rm);
    case 0x87:
        return WITH_REGISTERS(OTHER, 0, fields->reg, fields->rm);
    case 0x89:
        if (fields->rm != NO_REGISTER)
            return copying(fields, INSTRUCTION_MOVE, fields->rm, fields->reg, 0);
        return copying(fields, INSTRUCTION_STORE, fields->base, fields->reg, fields->displacement);
    case 0x8b:
        if (fields->rm != NO_REGISTER)
            return copying(fields, INSTRUCTION_MOVE, fields->reg, fields->rm, 0);
        return copying(fields, INSTRUCTION_LOAD, fields->reg, fields->base, fields->displacement);
    case 0x8d:
        return copying(fields, INSTRUCTION_MOVE, fields->reg, fields->base, fields->displacement);
    case 0x90 ... 0x97:
        return in_opcode ? WITH_REGISTERS(OTHER, 0, in_opcode, RAX) : DECODED(PADDING, 0);
    case 0xb8 ... 0xbf:
        return writing(in_opcode);
    case 0xc1:
    case 0xc7:
    case 0xd1:
    case 0xd3:
        return writing(fields->rm);
    case 0xf7:
        return writing(fields->extension == NOT || fields->extension == NEG ? fields->rm
                                                                            : NO_REGISTER);
    case 0xc2:
    case 0xc3:
        return DECODED(RETURN, (uint16_t)fields->immediate);
    case 0xc9:
        return DECODED(LEAVE, 0);
    case 0xc8:
    case 0xca ... 0xcc:
    case 0xcf:
    case 0xf4:
        return DECODED(TRAP, 0);
    case 0xe8:
        return DECODED(CALL, fields->immediate);
    case 0xe9:
    case 0xeb:
        return DECODED(JUMP, fields->immediate);
    case 0xff:
        return classify_group_ff(fields);
    default:
        return DECODED(OTHER, 0);
    }
}

static struct instruction classify_two_byte(const struct fields *fields)
{
    switch (fields->opcode) {
    case 0x0b:
    case 0xb9:
    case 0xff:
        return DECODED(TRAP, 0);
    case 0x1f:
        return DECODED(PADDING, 0);
    case 0x40 ... 0x4f:
    case 0xaf:
    case 0xb6 ... 0xb8:
    case 0xbc ... 0xbf:
        return writing(fields->reg);
    case 0x80 ... 0x8f:
        return DECODED(BRANCH, fields->immediate);
    default:
        return DECODED(OTHER, 0);
    }
}

static struct instruction classify(const struct fields *fields)
{
    // Assembly that is short of registers parks them in vector ones, and gets them back with movq.
    if (fields->map == MAP_0F && fields->opcode == 0x7e && !fields->has_f3_prefix)
        return writing(fields->rm);
    if (fields->is_vector || fields->map > MAP_0F)
        return DECODED(OTHER, 0);
    return fields->map == MAP_0F ? classify_two_byte(fields) : classify_one_byte(fields);
}

struct instruction instruction_decode(struct bytes code)
{
    if (code.size > MAX_INSTRUCTION_SIZE)
        code.size = MAX_INSTRUCTION_SIZE;
    struct cursor in = cursor_at(code, 0);
    struct fields fields = {.reg = NO_REGISTER, .rm = NO_REGISTER, .base = NO_REGISTER};
    read_opcode(&in, &fields);
    read_operands(&in, &fields);
    if (in.failed)
        return DECODED(INVALID, 0);
    struct instruction decoded = classify(&fields);
    decoded.size = in.offset;
    return decoded;
}

bool instruction_writes(struct instruction instruction, int number)
{
    switch (instruction.kind) {
    case INSTRUCTION_OTHER:
        return number == instruction.destination || number == instruction.source;
    case INSTRUCTION_MOVE:
    case INSTRUCTION_LOAD:
        return number == instruction.destination;
    case INSTRUCTION_PUSH:
    case INSTRUCTION_POP:
        return number == instruction.destination || number == RSP;
    case INSTRUCTION_LEAVE:
        return number == RSP || number == RBP;
    default:
        return false;
    }
}

bool instruction_writes_argument(struct instruction instruction)
{
    static const int arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
    bool writes = false;
    for (size_t i = 0; i < sizeof(arguments) / sizeof(*arguments); i++)
        writes |= instruction_writes(instruction, arguments[i]);
    return writes;
}
