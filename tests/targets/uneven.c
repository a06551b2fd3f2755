// Spends four fifths of its time in big, and one in small.
#include "tests/targets/target.h"

enum { STEPS = 1000 * 1000 };

FRAME void big(void)
{
    for (volatile long i = 0; i < 4L * STEPS; i++) {
    }
}

FRAME void small(void)
{
    for (volatile long i = 0; i < STEPS; i++) {
    }
}

int main(void)
{
    announce_ready();
    for (;;) {
        big();
        small();
    }
}
