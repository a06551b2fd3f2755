// Growable arrays of any type. All zeros is an empty one; pushing may move the elements.
#pragma once

#include "collapse/base/memory.h"

#include <stdlib.h>

#define VEC(type)   \
    struct {        \
        type *data; \
        size_t len; \
        size_t cap; \
    }

static inline void *vec_grown(void *data, size_t *cap, size_t needed, size_t size)
{
    if (data && needed <= *cap)
        return data;
    *cap = needed > *cap * 2 ? needed : *cap * 2;
    return mem_resize(data, *cap, size);
}

// Makes room for `needed` elements in all.
#define vec_reserve(v, needed) \
    ((v)->data = vec_grown((v)->data, &(v)->cap, (needed), sizeof(*(v)->data)))

#define vec_push(v, ...)                                \
    do {                                                \
        __typeof__(*(v)->data) pushed_ = (__VA_ARGS__); \
        vec_reserve((v), (v)->len + 1);                 \
        (v)->data[(v)->len++] = pushed_;                \
    } while (0)

#define vec_last(v) (&(v)->data[(v)->len - 1])

// Loops with `item` pointing at each element.
#define vec_each(item, v) \
    for (__typeof__(*(v)->data) *item = (v)->data; item && item < (v)->data + (v)->len; item++)

#define vec_sort(v, compare) \
    ((v)->len > 1 ? qsort((v)->data, (v)->len, sizeof(*(v)->data), (compare)) : (void)0)

// How many elements have a `member` of at most `value`, in a vector that is sorted by it.
#define vec_count_up_to(v, member, value)             \
    ({                                                \
        size_t low_ = 0, high_ = (v)->len;            \
        while (low_ < high_) {                        \
            size_t middle_ = (low_ + high_) / 2;      \
            if ((v)->data[middle_].member <= (value)) \
                low_ = middle_ + 1;                   \
            else                                      \
                high_ = middle_;                      \
        }                                             \
        low_;                                         \
    })

// Frees any vector and leaves it empty. Also for CLEANUP.
void vec_deinit(void *vec);

// -1, 0 or 1, for sorting.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
