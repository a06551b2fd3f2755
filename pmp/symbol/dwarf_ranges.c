#include "pmp/symbol/dwarf_ranges.h"

#include <dwarf.h>

// Linkers give discarded code the address 0, 1, -1 or -2.
static bool is_discarded(uint64_t address)
{
    return address + 2 <= 3;
}

uint64_t range_context_address(const struct range_context *context, uint64_t index)
{
    struct cursor in = cursor_at(context->addresses, 8 * index);
    return cursor_uint(&in, 8);
}

void range_list_add(range_list *ranges, uint64_t low, uint64_t high)
{
    if (low < high && !is_discarded(low))
        vec_push(ranges, (struct range){low, high});
}

static bool read_old_list(struct cursor in, uint64_t base, range_list *ranges)
{
    for (bool is_dead = false;;) {
        uint64_t low = cursor_uint(&in, 8), high = cursor_uint(&in, 8);
        if (in.failed || (!low && !high))
            return !in.failed;
        if (low == UINT64_MAX) {
            base = high;
            is_dead = base && is_discarded(base);
        } else if (!is_dead) {
            range_list_add(ranges, base + low, base + high);
        }
    }
}

static bool read_list(const struct range_context *context, struct cursor in, range_list *ranges)
{
    uint64_t base = context->base_vaddr;
    for (bool is_dead = false;;) {
        uint64_t kind = cursor_uint(&in, 1), low, high;
        switch (kind) {
        case DW_RLE_base_addressx:
        case DW_RLE_base_address:
            base = kind == DW_RLE_base_address ? cursor_uint(&in, 8)
                                               : range_context_address(context, cursor_uleb(&in));
            is_dead = is_discarded(base);
            continue;
        case DW_RLE_startx_endx:
            low = range_context_address(context, cursor_uleb(&in));
            high = range_context_address(context, cursor_uleb(&in));
            break;
        case DW_RLE_startx_length:
            low = range_context_address(context, cursor_uleb(&in));
            high = low + cursor_uleb(&in);
            break;
        case DW_RLE_offset_pair:
            low = base + cursor_uleb(&in);
            high = base + cursor_uleb(&in);
            if (is_dead)
                continue;
            break;
        case DW_RLE_start_end:
            low = cursor_uint(&in, 8);
            high = cursor_uint(&in, 8);
            break;
        case DW_RLE_start_length:
            low = cursor_uint(&in, 8);
            high = low + cursor_uleb(&in);
            break;
        default:
            return kind == DW_RLE_end_of_list && !in.failed;
        }
        range_list_add(ranges, low, high);
    }
}

bool range_list_read(const struct range_context *context, uint64_t where, bool is_index,
                     range_list *ranges)
{
    if (is_index) {
        struct cursor in =
            cursor_at(context->lists, context->index_offset + where * context->offset_size);
        where = context->index_offset + cursor_uint(&in, context->offset_size);
        if (in.failed)
            return false;
    }
    struct cursor in = cursor_at(context->lists, where);
    return context->version >= 5 ? read_list(context, in, ranges)
                                 : read_old_list(in, context->base_vaddr, ranges);
}
