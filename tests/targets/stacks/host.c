// host keep LIBRARY [ROOT]: loads it, enters any chroot, and calls it for ever.
// host late LIBRARY: on a byte of input, loads it and calls it in a new thread.
// host swap FIRST SECOND: loads, calls and unloads each in turn, at the same address.
#include "tests/targets/target.h"

#include <dlfcn.h>

typedef void entry(void);

static entry *load(const char *path, void **library)
{
    *library = dlopen(path, RTLD_NOW);
    CHECK(*library);
    return (entry *)dlsym(*library, "plugin_run");
}

FRAME void *call_for_ever(void *run)
{
    for (;;)
        ((entry *)run)();
    return NULL;
}

FRAME void use_first(entry *run)
{
    run();
    __asm__ volatile("nop");
}

FRAME void use_second(entry *run)
{
    run();
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    void *library;
    if (strcmp(argv[1], "keep") == 0) {
        entry *run = load(argv[2], &library);
        CHECK(argc == 3 || (chroot(argv[3]) == 0 && chdir("/") == 0));
        announce_ready();
        call_for_ever((void *)run);
    }
    announce_ready();
    if (strcmp(argv[1], "late") == 0) {
        CHECK(getchar() != EOF);
        pthread_join(start_thread_with(call_for_ever, (void *)load(argv[2], &library)), NULL);
    }
    for (;;) {
        entry *first = load(argv[2], &library);
        use_first(first);
        dlclose(library);
        entry *second = load(argv[3], &library);
        CHECK(second == first);
        use_second(second);
        dlclose(library);
    }
}
