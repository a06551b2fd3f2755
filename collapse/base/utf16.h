// UTF-16, and so JSON, spells a character above U+FFFF as a high and then a low surrogate.
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool is_high_surrogate(uint32_t code)
{
    return code >= 0xd800 && code < 0xdc00;
}

static inline bool is_low_surrogate(uint32_t code)
{
    return code >= 0xdc00 && code < 0xe000;
}

static inline uint32_t surrogates_join(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff);
}
