#include "pmp/unwind/cfi_check.h"

#include "pmp/arch/registers.h"

enum { MOST_REMEMBERED = 32, MAX_EXPRESSION_SIZE = 60 };
enum { NOP = 0x00, UNDEFINED = 0x07, REMEMBER = 0x0a, RESTORE = 0x0b };
enum { DEFINE_CFA = 0x0c, CFA_REGISTER = 0x0d, CFA_SIGNED = 0x12 };
enum { OFFSET_EXTENDED = 0x05, IN_REGISTER = 0x09, OFFSET_SIGNED = 0x11 };
enum { SIGNED_WITH_PC = 0x2c, SIGNED = 0x2d }; // the return address is, from here on, or no longer
enum { ADVANCE = 1, OFFSET = 2, RESTORE_REGISTER = 3 }; // in the top two bits

static void skip_leb(struct cursor *in)
{
    cursor_uleb(in);
}

// Straight-line arithmetic on registers and memory (DWARF 5, section 7.7.1).
static bool expression_is_safe(struct bytes expression)
{
    struct cursor in = cursor_at(expression, 0);
    while (cursor_remaining(&in)) {
        unsigned op = cursor_uint(&in, 1);
        switch (op) {
        case 0x06:          // deref
        case 0x12 ... 0x14: // dup, drop, over
        case 0x16:          // swap
        case 0x1a:          // and
        case 0x1c:          // minus
        case 0x1e:          // mul
        case 0x20 ... 0x22: // not, or, plus
        case 0x24 ... 0x27: // shifts, xor
        case 0x29 ... 0x2e: // comparisons
        case 0x30 ... 0x4f: // small constants
            break;
        case 0x08 ... 0x0f: // constants of 1, 2, 4 and 8 bytes
            cursor_take(&in, 1u << (op - 0x08) / 2);
            break;
        case 0x10 ... 0x11:                      // LEB128 constants
        case 0x23:                               // plus a constant
        case 0x70 ... 0x70 + REGISTER_COUNT - 1: // a register plus an offset
            skip_leb(&in);
            break;
        default:
            return false;
        }
    }
    return !in.failed && expression.size <= MAX_EXPRESSION_SIZE;
}

// The operands of each instruction (section 7.24): r a register, n a LEB128 number, e an
// expression, and a digit that many bytes.
static const char *operands_of(unsigned op)
{
    static const char *const extended[] = {
        [0x00] = "",           [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "rn",
        [0x06] = "r",          [0x07] = "r",  [0x08] = "r",  [0x09] = "rr", [0x0a] = "",
        [0x0b] = "",           [0x0c] = "rn", [0x0d] = "r",  [0x0e] = "n",  [0x0f] = "e",
        [0x10] = "re",         [0x11] = "rn", [0x12] = "rn", [0x13] = "n",  [0x16] = "re",
        [SIGNED_WITH_PC] = "", [SIGNED] = "", [0x2e] = "n",  [0x2f] = "rn", [0x3f] = NULL,
    };
    if (op >> 6 > ADVANCE && (op & 0x3f) >= CFI_COLUMN_COUNT)
        return NULL;
    return op >> 6 == OFFSET ? "n" : op >> 6 ? "" : extended[op];
}

static bool is_advance(unsigned op)
{
    return op >> 6 == ADVANCE || (op >= 0x02 && op <= 0x04);
}

// Whether it says that a register's value is kept in memory or in another register.
static bool places_register(unsigned op)
{
    return op >> 6 == OFFSET || op == OFFSET_EXTENDED || op == OFFSET_SIGNED || op == IN_REGISTER;
}

// `copy` is NULL, or as for cfi_simplify.
static bool check(const struct frame_entry *entry, struct bytes instructions,
                  struct cfi_traits *traits, uint8_t *copy)
{
    struct cursor in = cursor_at(instructions, 0);
    uint64_t location = 0;
    bool places_sp = false, places_return = false;
    traits->is_empty = true;
    traits->jumps_from = UINT64_MAX;
    for (int remembered = 0; cursor_remaining(&in);) {
        size_t start = in.offset;
        unsigned op = cursor_uint(&in, 1);
        const char *operand = operands_of(op);
        remembered += (op == REMEMBER) - (op == RESTORE);
        if (!operand || remembered < 0 || remembered > MOST_REMEMBERED)
            return false;
        traits->is_empty &= op == NOP;
        traits->has_epilogue |= op == RESTORE || op >> 6 == RESTORE_REGISTER;
        traits->has_rows |= is_advance(op);
        uint64_t column = op >> 6 > ADVANCE ? op & 0x3f : 0;
        location += op >> 6 == ADVANCE ? op & 0x3f : 0;
        for (const char *first = operand; *operand; operand++) {
            traits->has_expressions |= *operand == 'e';
            if (*operand == 'r') {
                uint64_t number = cursor_uleb(&in);
                bool is_subject =
                    operand == first && op != DEFINE_CFA && op != CFA_REGISTER && op != CFA_SIGNED;
                in.failed |= number >= (is_subject ? CFI_COLUMN_COUNT : REGISTER_COUNT);
                traits->marks_root |= op == UNDEFINED && number == entry->return_column;
                // arm64's longjmp says only that the frame is now its argument.
                places_sp |= HAS_LINK_REGISTER && op == DEFINE_CFA && number == REGISTER_RESULT;
                places_return |= HAS_LINK_REGISTER && places_sp;
                column = operand == first ? number : column;
            } else if (*operand == 'n') {
                skip_leb(&in);
                // The unit is negative too, and a number's sign is in its last byte.
                traits->is_too_small |= op == OFFSET_SIGNED && column == entry->return_column &&
                                        entry->data_alignment < 0 && !in.failed &&
                                        instructions.data[in.offset - 1] & 0x40;
            } else if (*operand == 'e') {
                in.failed |= !expression_is_safe(cursor_take(&in, cursor_uleb(&in)));
            } else {
                location += cursor_uint(&in, *operand - '0');
            }
        }
        if (copy && !in.failed &&
            (op == SIGNED || op == SIGNED_WITH_PC || column >= REGISTER_COUNT))
            memset(copy + start, NOP, in.offset - start);
        traits->saves_result |= places_register(op) && column == REGISTER_RESULT;
        places_sp |= places_register(op) && column == REGISTER_SP;
        places_return |= places_register(op) && column == entry->return_column;
        if (places_sp && places_return && traits->jumps_from == UINT64_MAX)
            traits->jumps_from = location * entry->code_alignment;
    }
    return !in.failed;
}

struct cfi_traits cfi_check(const struct frame_entry *entry)
{
    struct cfi_traits traits = {.jumps_from = UINT64_MAX};
    traits.is_safe = entry->return_column < REGISTER_COUNT &&
                     check(entry, entry->initial_instructions, &traits, NULL) &&
                     check(entry, entry->instructions, &traits, NULL);
    return traits;
}

void cfi_simplify(const struct frame_entry *entry, uint8_t *copy, size_t size)
{
    struct cfi_traits unused = {0};
    check(entry, (struct bytes){copy, size}, &unused, copy);
}
