// Throws again and again, through a frame with a destructor.
#include "tests/targets/target.h"

static volatile long sink;

struct Guard {
    __attribute__((noinline)) ~Guard()
    {
        sink = 1;
    }
};

__attribute__((noinline)) static void thrower()
{
    if (sink >= 0)
        throw 1;
}

__attribute__((noinline)) static void cleaner()
{
    Guard guard;
    thrower();
    sink = 2;
}

int main()
{
    announce_ready();
    for (;;) {
        try {
            cleaner();
        } catch (int) {
            sink = 3;
        }
    }
}
