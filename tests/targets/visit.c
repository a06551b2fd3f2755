// Uses a file for a while, and then gives it up. A visit lasts until a byte of input comes.
//
// visit: makes a visit and exits.
// visit exec PROGRAM: makes a visit and becomes that program.
// visit load LIBRARY: makes the visit in this file built as a library, unloads that, and lives on.
// visit chroot FOLDER LIBRARY: loads it, makes a visit with that root, comes back, and lives on.
// visit alone: lets its first thread exit, and makes a visit in another.
// visit brief: exits as soon as it has been sampled.
// visit jit NAME: the same, under generated code that its perf map calls NAME.
#include "tests/targets/target.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/mman.h>

void visit(void);

__attribute__((always_inline)) static inline void await_byte(void)
{
    char byte;
    announce_ready();
    CHECK(read(STDIN_FILENO, &byte, 1) >= 0); // the wait
}

__attribute__((noinline)) void visit(void)
{
    await_byte();
}

static void *visit_in_thread(void *unused)
{
    visit();
    return unused;
}

// The first stop may have been asked for earlier, and the last stack may be walked too late. The
// page faults of the first round can switch too, so they are not counted.
FRAME void be_sampled(void)
{
    voluntary_switches();
    spin_ns(100 * 1000);
    for (int stops = 0; stops < 3; stops++)
        for (long before = voluntary_switches(); voluntary_switches() == before;)
            spin_ns(500 * 1000);
}

static int map_events;

FRAME void be_sampled_with_map(void)
{
    char events[256];
    while (read(map_events, events, sizeof(events)) <= 0)
        spin_ns(100 * 1000);
    be_sampled();
}

static void run_generated_code(const char *name)
{
    // push %rbp; mov %rsp, %rbp; call *%rdi; leave; ret
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0xc9, 0xc3};
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, sizeof(code));
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map && fprintf(map, "%p %zx %s\n", page, sizeof(code), name) > 0 && fclose(map) == 0);
    map_events = inotify_init1(IN_NONBLOCK);
    CHECK(inotify_add_watch(map_events, path, IN_OPEN) >= 0);
    ((void (*)(void (*)(void)))page)(be_sampled_with_map);
    CHECK(unlink(path) == 0);
}

static void visit_library(const char *path, const char *root)
{
#ifndef STATIC
    void *library = dlopen(path, RTLD_NOW);
    int old_root = open("/", O_PATH);
    CHECK(library && (!root || chroot(root) == 0));
    ((void (*)(void))dlsym(library, "visit"))();
    CHECK(root ? fchdir(old_root) == 0 && chroot(".") == 0 : dlclose(library) == 0);
#endif
    wait_for_end_of_input();
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    if (strcmp(how, "load") == 0) {
        visit_library(argv[2], NULL);
    } else if (strcmp(how, "chroot") == 0) {
        visit_library(argv[3], argv[2]);
    } else if (strcmp(how, "alone") == 0) {
        start_thread_with(visit_in_thread, NULL);
        pthread_exit(NULL);
    } else if (strcmp(how, "brief") == 0) {
        be_sampled();
    } else if (strcmp(how, "jit") == 0) {
        run_generated_code(argv[2]);
    } else {
        visit();
        CHECK(argc == 1 || execv(argv[2], argv + 2) == 0);
    }
    return 0;
}
