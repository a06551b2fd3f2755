// stuck_memory [spinning]: on a byte of input, a thread waits or spins with its stack pointer in a
// page that userfaultfd never supplies, so that whoever reads its stack blocks in the kernel.
// Another is busy.
#include "tests/targets/target.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { SIZE = 1 << 16 };

FRAME void *wait_in_the_void(void *area)
{
    CHECK(getchar() != EOF);
    __asm__ volatile(BY_CPU(
        "mov %0, %%rsp; 1: mov $34, %%eax; syscall; jmp 1b",
        "mov sp, %0; 1: mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; mov x8, 73; svc 0; b 1b")::
                         "r"((char *)area + SIZE / 2));
    return NULL;
}

FRAME void *spin_in_the_void(void *area)
{
    CHECK(getchar() != EOF);
    __asm__ volatile(
        BY_CPU("mov %0, %%rsp; 1: jmp 1b", "mov sp, %0; 1: b 1b")::"r"((char *)area + SIZE / 2));
    return NULL;
}

FRAME void *busy(void *unused)
{
    for (;;)
        spin_ns(1000 * 1000);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    void *area = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(uintptr_t)area, SIZE}, UFFDIO_REGISTER_MODE_MISSING, 0};
    CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    CHECK(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
    start_thread_with(busy, NULL);
    start_thread_with(argc > 1 ? spin_in_the_void : wait_in_the_void, area);
    announce_ready();
    pause();
}
