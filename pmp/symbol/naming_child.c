#include "pmp/symbol/naming_child.h"

#include "collapse/base/clock.h"
#include "collapse/base/text.h"
#include "pmp/proc/procfs.h"
#include "pmp/symbol/naming_protocol.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_NAME_LEN = 16 << 10, FLUSH_SIZE = 64 << 10, KEPT_HEAP_SIZE = 32 << 20 };
static const uint64_t min_memory_allowance = UINT64_C(512) << 20;
static const int64_t flush_period_ns = 100 * NS_PER_MS;

struct replies {
    int fd;
    struct text pending;
    int64_t flushed_ns;
};

static void flush(void *context)
{
    struct replies *replies = context;
    for (size_t done = 0; done < replies->pending.len;) {
        ssize_t sent =
            write(replies->fd, replies->pending.data + done, replies->pending.len - done);
        if (sent < 0)
            _exit(1);
        done += sent;
    }
    text_clear(&replies->pending);
    replies->flushed_ns = clock_now_ns();
}

static void put_uint(struct replies *replies, uint64_t value, size_t size)
{
    text_append(&replies->pending, (const char *)&value, size);
}

static void put_string(struct replies *replies, const char *text)
{
    text_append(&replies->pending, text, strnlen(text, MAX_NAME_LEN));
    put_uint(replies, 0, 1);
}

static size_t begin_message(struct replies *replies, enum message_type type)
{
    put_uint(replies, 0, 4);
    put_uint(replies, type, 1);
    return replies->pending.len - 1;
}

static void end_message(struct replies *replies, size_t start)
{
    uint32_t size = replies->pending.len - start;
    memcpy(replies->pending.data + start - sizeof(size), &size, sizeof(size));
    // pmp takes a long silence for a loop.
    if (replies->pending.len > FLUSH_SIZE || clock_now_ns() - replies->flushed_ns > flush_period_ns)
        flush(replies);
}

static void put_resolution(void *replies, uint64_t address, struct resolution found)
{
    size_t start = begin_message(replies, MESSAGE_RESOLUTION);
    put_uint(replies, address, 8);
    put_uint(replies, found.has_start, 1);
    put_uint(replies, found.start, 8);
    for (size_t i = 0; i < found.count; i++) {
        put_uint(replies, found.frames[i].line, 4);
        put_string(replies, found.frames[i].function);
        put_string(replies, found.frames[i].file ?: "");
    }
    end_message(replies, start);
}

static void put_notes(struct replies *replies, enum message_type type, struct notes *notes)
{
    for (const char *note; (note = notes_take(notes));) {
        size_t start = begin_message(replies, type);
        put_string(replies, note);
        end_message(replies, start);
    }
}

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0u, 0) == 0)
        return;
#endif
    CLEANUP(close_fd) int folder_fd = proc_open("/proc/self/fd");
    CLEANUP(vec_deinit) pid_list fds = {0};
    proc_list_ids(folder_fd, &fds);
    vec_each(fd, &fds)
        if (*fd >= first && *fd != folder_fd)
            close(*fd);
}

// Keeps only these descriptors, so that no pipe or file of pmp's stays open on this process's
// account. One that is -1 stays so, and its number is filled with /dev/null.
static void keep_only(int *const fds[], int count)
{
    int first = NAMING_CHILD_FIRST_OWN_FD - count;
    for (int i = 0; i < count; i++)
        *fds[i] = fcntl(*fds[i], F_DUPFD, NAMING_CHILD_FIRST_OWN_FD);
    int null_fd = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < NAMING_CHILD_FIRST_OWN_FD; fd++)
        if (dup2(null_fd, fd) < 0 && fd >= first)
            close(fd);
    for (int i = 0; i < count; i++)
        *fds[i] = dup3(*fds[i], first + i, O_CLOEXEC);
    close_from(NAMING_CHILD_FIRST_OWN_FD);
}

// Allows a quarter of the machine's memory, beyond what came with the fork. If memory runs out all
// the same, the kernel is to end this process and not the target.
static void limit_memory(void)
{
    char line[256] = "", *at = line;
    CLEANUP(close_fd) int sizes = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    struct rlimit limit;
    if (read(sizes, line, sizeof(line) - 1) > 0 && getrlimit(RLIMIT_DATA, &limit) == 0) {
        uint64_t data_pages = 0, page_size = sysconf(_SC_PAGESIZE);
        for (int field = 0; field < 6; field++)
            data_pages = strtoull(at, &at, 10);
        uint64_t allowance = sysconf(_SC_PHYS_PAGES) / 4 * page_size;
        uint64_t size = data_pages * page_size +
                        (allowance > min_memory_allowance ? allowance : min_memory_allowance);
        limit.rlim_cur = size < limit.rlim_cur ? size : limit.rlim_cur;
        setrlimit(RLIMIT_DATA, &limit);
    }
    CLEANUP(close_fd) int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0)
        dprintf(score, "1000");
}

static void confine(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, NAMING_CHILD_NAME);
    // None of pmp's handlers may run here, and Ctrl-C must not cost the profile its names.
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGABRT, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    // A batch process never takes the CPU from a thread that is running.
    if (sched_getscheduler(0) != SCHED_IDLE)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    limit_memory();
    // libdwarf allocates every row of a line table singly, and frees them all after each unit.
    mallopt(M_MXFAST, 0);
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_SIZE);
}

static void receive(int fd, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read(fd, (char *)buffer + done, size - done);
        if (got <= 0)
            _exit(0);
        done += got;
    }
}

void naming_child_run(int socket_fd, struct module_source source)
{
    keep_only((int *const[]){&socket_fd, &source.fd, &source.search.root_fd}, 3);
    confine();
    source.search.notes = notes_create();
    struct notes *general_notes = notes_create();
    struct replies replies = {socket_fd, .flushed_ns = clock_now_ns()};

    for (struct module_namer *namer = NULL;;) {
        struct naming_request request;
        receive(socket_fd, &request, sizeof(request));
        CLEANUP(free_ptr) uint64_t *addresses = mem_zeroed(request.count, sizeof(*addresses));
        receive(socket_fd, addresses, request.count * sizeof(*addresses));

        namer = namer ?: module_namer_create(source, general_notes);
        module_namer_name(namer, request.kind, (struct addresses){addresses, request.count},
                          (struct name_sink){put_resolution, flush, &replies});
        put_notes(&replies, MESSAGE_MODULE_NOTE, source.search.notes);
        put_notes(&replies, MESSAGE_NOTE, general_notes);
        end_message(&replies, begin_message(&replies, MESSAGE_END));
        flush(&replies);
    }
}
