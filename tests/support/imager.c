// imager PID TID...: stops those threads, walks their stacks, and prints a process_image.h. It
// fails if no language's frames were found. With IMAGE_WAITS set, it reads tasks and locks too.
#include "pmp/target/live.h"
#include "tests/support/process_image.h"

#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

static struct live_target live;
static VEC(uint64_t) page_addrs;

static size_t gather_and_note(const struct target *target, const struct iovec *ranges, size_t count,
                              void *buffer)
{
    (void)target;
    for (size_t i = 0; i < count; i++) {
        uint64_t start = (uint64_t)ranges[i].iov_base, end = start + ranges[i].iov_len;
        for (uint64_t addr = start - start % IMAGE_PAGE_SIZE; addr < end; addr += IMAGE_PAGE_SIZE)
            vec_push(&page_addrs, addr);
    }
    return target_gather(&live.target, ranges, count, buffer);
}

static struct image_thread hold(pid_t tid)
{
    kernel_registers set = {0};
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) ||
        waitpid(tid, NULL, __WALL) != tid ||
        ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &(struct iovec){&set, sizeof(set)})) {
        perror("imager: cannot stop a thread");
        exit(1);
    }
    return (struct image_thread){
        cpu_state_decode(&set, sizeof(set), (struct cpu_extras){0}).registers, tid};
}

static int compare_addrs(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void print_image(const struct still_process *process)
{
    static char maps[1 << 20], path[64];
    snprintf(path, sizeof(path), "/proc/%d/maps", live.pid);
    FILE *file = fopen(path, "r");
    struct image_head head = {process->program.space.start,
                              fread(maps, 1, sizeof(maps) - 1, file) + 1, process->threads.len,
                              process->has_waits};
    fclose(file);
    fwrite(&head, sizeof(head), 1, stdout);
    fwrite(maps, head.maps_size, 1, stdout);
    fwrite(process->threads.data, sizeof(struct image_thread), head.thread_count, stdout);
    vec_sort(&page_addrs, compare_addrs);
    struct image_page page = {0};
    vec_each(addr, &page_addrs) {
        if (*addr != page.addr &&
            target_read_all(&live.target, page.addr = *addr, page.content, IMAGE_PAGE_SIZE))
            fwrite(&page, sizeof(page), 1, stdout);
    }
}

int main(int argc, char **argv)
{
    static struct still_process process;
    if (argc < 3)
        return 2;
    live = live_target(atoi(argv[1]), atoi(argv[1]));
    for (int i = 2; i < argc; i++)
        vec_push(&process.threads, hold(atoi(argv[i])));
    static struct target_form form;
    static struct live_target noting;
    form = *live.target.form;
    form.gather = gather_and_note;
    noting = live;
    noting.target.form = &form;
    process.has_waits = getenv("IMAGE_WAITS");
    still_process_init(&process, &noting.target);
    bool found = still_process_walk(&process);
    print_image(&process);
    return !found;
}
