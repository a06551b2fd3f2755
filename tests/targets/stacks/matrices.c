// Multiplies matrices in OpenBLAS, whose assembly keeps the stack pointer in rbx and has no tables.
#include "tests/targets/target.h"

enum { SIDE = 300, ROW_MAJOR = 101, AS_IT_IS = 111 };

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

FRAME void multiply(void)
{
    static double factor[SIDE * SIDE], product[SIDE * SIDE];
    cblas_dgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, SIDE, SIDE, SIDE, 1, factor, SIDE, factor, SIDE, 0,
                product, SIDE);
}

int main(void)
{
    multiply();
    announce_ready();
    for (;;)
        multiply();
}
