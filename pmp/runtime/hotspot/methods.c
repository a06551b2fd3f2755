#include "pmp/runtime/hotspot/methods.h"

#include "collapse/base/utf16.h"

enum { LONGEST_SYMBOL = 1024 };

struct java_method java_method_read(const struct java_structs *structs, uint64_t addr)
{
    uint64_t part = java_get(structs, addr, JAVA_METHOD_CONST);
    return (struct java_method){part,
                                {part + java_offset(structs, JAVA_SIZEOF_CONST),
                                 (uint16_t)java_get(structs, part, JAVA_CONST_CODE_SIZE)}};
}

// The JVM spells a character above U+FFFF as two surrogates, each in three bytes.
static void join_surrogates(char *text)
{
    for (; (text = strchr(text, '\xed')) && strnlen(text, 6) == 6; text++) {
        uint32_t high = 0xd000 | (text[1] & 0x3f) << 6 | (text[2] & 0x3f);
        uint32_t low = 0xd000 | (text[4] & 0x3f) << 6 | (text[5] & 0x3f);
        if (text[3] != '\xed' || !is_high_surrogate(high) || !is_low_surrogate(low))
            continue;
        CLEANUP(text_deinit) struct text joined = {0};
        text_append_utf8(&joined, surrogates_join(high, low));
        memcpy(text, joined.data, joined.len);
        memmove(text + joined.len, text + 6, strlen(text + 6) + 1);
    }
}

// Empty if it is none.
static char *read_symbol(const struct java_structs *structs, uint64_t symbol,
                         char text[LONGEST_SYMBOL])
{
    size_t len = (uint16_t)java_get(structs, symbol, JAVA_SYMBOL_LENGTH);
    len = len < LONGEST_SYMBOL ? len : LONGEST_SYMBOL - 1;
    peek_bytes(structs->memory, symbol + java_offset(structs, JAVA_SYMBOL_BODY), text, len);
    text[memchr(text, '\0', len) ? 0 : len] = '\0';
    join_surrogates(text);
    return text;
}

static char *read_constant(const struct java_structs *structs, uint64_t pool, int64_t index,
                           char text[LONGEST_SYMBOL])
{
    *text = '\0';
    if (index <= 0 || index >= java_get(structs, pool, JAVA_POOL_LENGTH))
        return text;
    uint64_t slot = pool + java_offset(structs, JAVA_SIZEOF_POOL) + index * sizeof(uint64_t);
    return read_symbol(structs, peek_word(structs->memory, slot), text);
}

bool java_method_name(const struct java_structs *structs, struct java_method method,
                      struct text *names)
{
    char class[LONGEST_SYMBOL], name[LONGEST_SYMBOL], file[LONGEST_SYMBOL];
    uint64_t pool = java_get(structs, method.constant_part, JAVA_CONST_POOL);
    uint64_t holder = java_get(structs, pool, JAVA_POOL_HOLDER);
    read_symbol(structs, java_get(structs, holder, JAVA_CLASS_NAME), class);
    read_constant(structs, pool, java_get(structs, method.constant_part, JAVA_CONST_NAME), name);
    read_constant(structs, pool,
                  java_has(structs, JAVA_POOL_SOURCE_FILE)
                      ? java_get(structs, pool, JAVA_POOL_SOURCE_FILE)
                      : java_get(structs, holder, JAVA_CLASS_SOURCE_FILE),
                  file);
    if (!*class || !*name || structs->memory->failed)
        return false;

    // A lambda's class has its address in its name, which would differ from run to run.
    size_t start = names->len, package_len = path_basename(class) - class;
    text_append(names, class, (strstr(class, "+0x") ?: strchr(class, '\0')) - class);
    for (char *slash = names->data + start; (slash = strchr(slash, '/'));)
        *slash = '.';
    text_append(names, ".", 1);
    text_append(names, name, strlen(name) + 1);
    text_append(names, class, *file ? package_len : 0);
    text_append(names, file, strlen(file) + 1);
    return true;
}

static int32_t get_signed(const struct java_structs *structs, uint64_t *addr)
{
    uint32_t packed = java_get_packed(structs, addr);
    return (int32_t)(packed >> 1 ^ -(packed & 1));
}

// The table follows the bytecode. It has steps from one pair of index and line to the next, in no
// order.
uint32_t java_method_line(const struct java_structs *structs, struct java_method method,
                          int64_t index)
{
    enum { HAS_LINES = 1, LONG_STEP = 0xff, LINE_BITS = 3, LARGEST_TABLE = 1 << 18 };
    if (index < 0 || !(java_get(structs, method.constant_part, JAVA_CONST_FLAGS) & HAS_LINES))
        return 0;
    uint64_t start = method.bytecode.start + method.bytecode.size;
    int64_t at = 0, line = 0, best_at = 0, best_line = 0;
    for (uint64_t addr = start, step;
         addr - start < LARGEST_TABLE && (step = peek_uint(structs->memory, addr++, 1));) {
        at += step == LONG_STEP ? get_signed(structs, &addr) : (int64_t)step >> LINE_BITS;
        line += step == LONG_STEP ? get_signed(structs, &addr) : (int64_t)step % (1 << LINE_BITS);
        if (at <= index && at >= best_at) {
            best_at = at;
            best_line = line;
        }
        if (at == index)
            break;
    }
    return best_line > 0 && best_line <= UINT16_MAX ? best_line : 0;
}
