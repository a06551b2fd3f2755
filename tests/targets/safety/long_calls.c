// long_calls CALL: fills 32 MB in one call to read (from /dev/zero) or to getrandom, again and
// again. It prints a line after each, and none may be short.
#include "tests/targets/target.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// Old kernels give no more random bytes at once.
enum { SIZE = (32 << 20) - 1 };

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int zero = strcmp(argv[1], "read") == 0 ? open("/dev/zero", O_RDONLY) : -1;
    for (;;) {
        announce_ready();
        char *fresh = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        // From 2.41, glibc's own getrandom makes no call.
        CHECK((zero >= 0 ? read(zero, fresh, SIZE) : syscall(SYS_getrandom, fresh, SIZE, 0)) ==
              SIZE);
        munmap(fresh, SIZE);
    }
}
