// Fills 100 MB, and crashes.
#include "tests/targets/target.h"

enum { SIZE = 100 << 20 };
char *volatile filled;

int main(void)
{
    filled = memset(malloc(SIZE), 1, SIZE);
    abort();
}
