#include "collapse/base/vec.h"

#include <string.h>

void vec_deinit(void *vec)
{
    VEC(void) any;
    memcpy(&any, vec, sizeof(any));
    free(any.data);
    memset(vec, 0, sizeof(any));
}
