// The addresses that are to be named, in rising order.
//
// A profile holds far fewer addresses than a module has symbols or lines. So no table is ever
// sorted: each is read once, and its entries are looked up here.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct addresses {
    const uint64_t *data;
    size_t len;
};

// The index of the first address that is not below `address`, or `len`.
static inline size_t addresses_from(struct addresses addresses, uint64_t address)
{
    size_t low = 0, high = addresses.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (addresses.data[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
