// moves_code anon|memfd whole|part|other: once its input ends, copies its own code and puts the
// copy in its place, as loaders of huge pages do. With `other` it puts generated code there.
#include "tests/targets/target.h"

#include <link.h>
#include <sys/mman.h>

enum { PAGE = BY_CPU(4096, 16384) };

static volatile long sink;

__attribute__((aligned(PAGE))) FRAME void leaf(void)
{
    announce_ready();
    while (sink >= 0)
        sink++;
}

FRAME void middle(void)
{
    leaf();
    sink++;
}

__attribute__((aligned(PAGE))) FRAME void outer(void)
{
    middle();
    sink++;
}

static int find_code(struct dl_phdr_info *program, size_t size, void *range)
{
    uintptr_t *bounds = range;
    for (const ElfW(Phdr) *at = program->dlpi_phdr; at < program->dlpi_phdr + program->dlpi_phnum;
         at++) {
        if (at->p_type == PT_LOAD && (at->p_flags & PF_X)) {
            bounds[0] = (program->dlpi_addr + at->p_vaddr) / PAGE * PAGE;
            bounds[1] = (program->dlpi_addr + at->p_vaddr + at->p_memsz + PAGE - 1) / PAGE * PAGE;
        }
    }
    return size > 0;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    uintptr_t bounds[2] = {(uintptr_t)leaf, (uintptr_t)leaf + PAGE};
    if (strcmp(argv[2], "whole") == 0)
        dl_iterate_phdr(find_code, bounds);
    size_t size = bounds[1] - bounds[0];
    int fd = strcmp(argv[1], "memfd") == 0 ? memfd_create("text", 0) : -1;
    CHECK(fd < 0 || ftruncate(fd, (off_t)size) == 0);
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    CHECK(copy != MAP_FAILED);
    memcpy(copy, (void *)bounds[0], size);
    if (strcmp(argv[2], "other") == 0)
        for (size_t i = 0; i < size; i += 4)
            memcpy(copy + i, BY_CPU("\xeb\xfe\xeb\xfe", "\0\0\0\x14"), 4); // jump to itself
    announce_ready();
    wait_for_end_of_input();
    CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, bounds[0]) != MAP_FAILED);
    announce_ready();
    outer();
}
