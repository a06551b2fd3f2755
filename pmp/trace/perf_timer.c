#include "pmp/trace/perf_timer.h"

#include "collapse/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// A ring is locked memory. The first holds one snapshot, and the second four at least.
enum { SINGLE_RING_SIZE = 64 << 10, STEADY_RING_SIZE = 256 << 10 };
#define SWITCHES_RING_SIZE (4 * (size_t)getpagesize())

static struct perf_event_attr clock_event(int64_t period_ns)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = period_ns,
                                    .disabled = 1};
}

static int open_event(struct perf_timer *timer, struct perf_event_attr *event, pid_t tid)
{
    int fd = (int)syscall(SYS_perf_event_open, event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    *timer = (struct perf_timer){
        .is_open = fd >= 0, .fd = fd, .period_ns = (int64_t)event->sample_period};
    return fd < 0 ? errno : 0;
}

static int close_after_failure(struct perf_timer *timer)
{
    int code = errno;
    perf_timer_close(timer);
    return code;
}

// The kernel writes over old records in a ring that pmp cannot write to.
static bool try_ring(struct perf_timer *timer, size_t size, int protection)
{
    void *ring = mmap(NULL, getpagesize() + size, protection, MAP_SHARED, timer->fd, 0);
    if (ring == MAP_FAILED)
        return false;
    timer->ring = ring;
    timer->ring_size = size;
    return true;
}

static int map_ring(struct perf_timer *timer, size_t size, int protection)
{
    return try_ring(timer, size, protection) ? 0 : close_after_failure(timer);
}

static int enable(struct perf_timer *timer)
{
    return ioctl(timer->fd, PERF_EVENT_IOC_ENABLE, 0) < 0 ? close_after_failure(timer) : 0;
}

static int open_with_ring(struct perf_timer *timer, pid_t tid, bool kernel_frames,
                          int64_t period_ns, size_t stack_size, size_t ring_size)
{
    struct perf_event_attr event = clock_event(period_ns);
    event.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                        (kernel_frames ? PERF_SAMPLE_CALLCHAIN : 0);
    event.sample_regs_user = perf_register_mask;
    event.sample_stack_user =
        stack_size < SNAPSHOT_STACK_SIZE ? stack_size / 8 * 8 : SNAPSHOT_STACK_SIZE;
    event.exclude_callchain_user = 1;
    // Each wake-up costs the thread one more interrupt, even if nobody waits for it.
    event.watermark = 1;
    event.wakeup_watermark = ring_size;
    int code = open_event(timer, &event, tid);
    if (code)
        return code;
    timer->has_kernel_frames = kernel_frames;
    return map_ring(timer, ring_size, PROT_READ | PROT_WRITE);
}

int perf_timer_direct(struct perf_timer *timer, pid_t tid, int signal)
{
    if (!timer->is_open)
        return EBADF;
    if (fcntl(timer->fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) < 0 ||
        fcntl(timer->fd, F_SETSIG, signal) < 0 || fcntl(timer->fd, F_SETFL, O_ASYNC) < 0)
        return close_after_failure(timer);
    return 0;
}

int perf_timer_open_single(struct perf_timer *timer, pid_t tid, bool kernel_frames, int signal)
{
    return open_with_ring(timer, tid, kernel_frames, SHORTEST_PERIOD_NS, SNAPSHOT_STACK_SIZE,
                          SINGLE_RING_SIZE)
               ?: perf_timer_direct(timer, gettid(), signal);
}

int perf_timer_open_steady(struct perf_timer *timer, pid_t tid, bool kernel_frames,
                           int64_t period_ns, size_t stack_size)
{
    return open_with_ring(timer, tid, kernel_frames, period_ns, stack_size, STEADY_RING_SIZE)
               ?: enable(timer);
}

int perf_timer_open_probe(struct perf_timer *timer, pid_t tid)
{
    return open_with_ring(timer, tid, false, SHORTEST_PERIOD_NS, sizeof(uint64_t), getpagesize());
}

int perf_timer_open_switches(struct perf_timer *timer, pid_t tid)
{
    struct perf_event_attr event = clock_event(1);
    event.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    event.sample_type = PERF_SAMPLE_REGS_USER;
    event.sample_regs_user = perf_register_mask;
    event.context_switch = event.write_backward = event.watermark = 1;
    event.wakeup_watermark = SWITCHES_RING_SIZE;
    return open_event(timer, &event, tid) ?: map_ring(timer, SWITCHES_RING_SIZE, PROT_READ) ?: enable(timer);
}

int perf_timer_open_signalling(struct perf_timer *timer, pid_t tid, int64_t period_ns)
{
    struct perf_event_attr event = clock_event(period_ns);
    event.exclude_kernel = 1;
    int code = open_event(timer, &event, tid);
    if (!code)
        try_ring(timer, getpagesize(), PROT_READ | PROT_WRITE);
    return code;
}

int perf_timer_open_breakpoint(struct perf_timer *timer, pid_t tid, int signal, uint64_t addr,
                               unsigned passes)
{
    struct perf_event_attr event = {.size = sizeof(event),
                                    .type = PERF_TYPE_BREAKPOINT,
                                    .sample_period = passes + 1,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .bp_type = HW_BREAKPOINT_X,
                                    .bp_addr = addr,
                                    .bp_len = BREAKPOINT_SIZE};
    *timer = (struct perf_timer){0};
    if (!event.bp_len)
        return ENOTSUP;
    return open_event(timer, &event, tid) ?: perf_timer_direct(timer, tid, signal);
}

void perf_timer_close(struct perf_timer *timer)
{
    if (timer->ring)
        munmap(timer->ring, getpagesize() + timer->ring_size);
    if (timer->is_open) {
        // A child that pmp has just forked has the descriptor too, for a moment.
        perf_timer_pause(timer);
        close(timer->fd);
    }
    *timer = (struct perf_timer){0};
}

// The kernel brings the ring's first page up to date whenever it puts the timer on a CPU.
static uint32_t count_turns(const struct perf_timer *timer)
{
    return timer->ring ? __atomic_load_n(&timer->ring->lock, __ATOMIC_ACQUIRE) : 0;
}

bool perf_timer_arm(struct perf_timer *timer)
{
    // One that has fired switches itself off some time later, which would undo the arming.
    if (!timer->is_loaded)
        perf_timer_pause(timer);
    timer->turns_when_armed = count_turns(timer);
    // Each refresh adds to the number of times that it will fire.
    int request = timer->is_loaded ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_REFRESH;
    timer->is_loaded = ioctl(timer->fd, request, !timer->is_loaded) == 0;
    return timer->is_loaded;
}

bool perf_timer_has_started(const struct perf_timer *timer)
{
    return count_turns(timer) != timer->turns_when_armed;
}

void perf_timer_pause(const struct perf_timer *timer)
{
    ioctl(timer->fd, PERF_EVENT_IOC_DISABLE, 0);
}

void perf_timer_disarm(struct perf_timer *timer)
{
    perf_timer_pause(timer);
    perf_timer_take(timer, NULL);
}

void perf_timer_set_period(struct perf_timer *timer, int64_t period_ns)
{
    if (period_ns != timer->period_ns && ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &period_ns) == 0)
        timer->period_ns = period_ns;
}

// Reads from the ring at `*at`, which it moves on. A record can wrap round the end.
static void read_ring(const struct perf_timer *timer, uint64_t *at, void *buffer, size_t size)
{
    const uint8_t *data = (const uint8_t *)timer->ring + getpagesize();
    size_t offset = *at % timer->ring_size, to_end = timer->ring_size - offset;
    size_t first = size < to_end ? size : to_end;
    memcpy(buffer, data + offset, first);
    memcpy((uint8_t *)buffer + first, data, size - first);
    *at += size;
}

static uint64_t read_word(const struct perf_timer *timer, uint64_t *at)
{
    uint64_t word;
    read_ring(timer, at, &word, sizeof(word));
    return word;
}

static bool read_registers(const struct perf_timer *timer, uint64_t *at, bool in_kernel,
                           struct registers *registers)
{
    uint64_t values[REGISTER_COUNT];
    if (read_word(timer, at) != PERF_SAMPLE_REGS_ABI_64)
        return false;
    read_ring(timer, at, values, sizeof(values));
    *registers = registers_of_perf(values, in_kernel);
    return true;
}

static void read_snapshot(const struct perf_timer *timer, uint64_t at,
                          struct kernel_snapshot *snapshot)
{
    struct perf_event_header header;
    read_ring(timer, &at, &header, sizeof(header));
    snapshot->stack_size = snapshot->kernel_depth = 0;
    for (uint64_t left = timer->has_kernel_frames ? read_word(timer, &at) : 0; left; left--) {
        uint64_t addr = read_word(timer, &at);
        size_t depth = snapshot->kernel_depth;
        if (addr < PERF_CONTEXT_MAX && depth < SNAPSHOT_KERNEL_DEPTH)
            snapshot->kernel_addrs[snapshot->kernel_depth++] = addr - (depth > 0);
    }
    bool in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    snapshot->content = read_registers(timer, &at, in_kernel, &snapshot->registers)
                            ? SNAPSHOT_WHOLE
                            : SNAPSHOT_OF_NOTHING;
    if (snapshot->content != SNAPSHOT_WHOLE)
        return;

    // The room for the stack comes first, and after it how much of that the kernel could fill.
    uint64_t room = read_word(timer, &at), after = at + room;
    uint64_t filled = room ? read_word(timer, &after) : 0;
    snapshot->stack_size = filled < SNAPSHOT_STACK_SIZE ? filled : SNAPSHOT_STACK_SIZE;
    read_ring(timer, &at, snapshot->stack, snapshot->stack_size);
}

bool perf_timer_take(struct perf_timer *timer, struct kernel_snapshot *snapshot)
{
    if (!timer->ring)
        return false;
    uint64_t head = __atomic_load_n(&timer->ring->data_head, __ATOMIC_ACQUIRE), latest = head;
    struct perf_event_header header;
    for (uint64_t tail = timer->ring->data_tail; tail < head; tail += header.size) {
        read_ring(timer, &(uint64_t){tail}, &header, sizeof(header));
        latest = header.type == PERF_RECORD_SAMPLE ? tail : latest;
    }
    if (latest != head && snapshot)
        read_snapshot(timer, latest, snapshot);
    __atomic_store_n(&timer->ring->data_tail, head, __ATOMIC_RELEASE);
    timer->is_loaded &= latest == head;
    return latest != head;
}

bool perf_timer_may_have_fired(const struct perf_timer *timer)
{
    if (timer->ring)
        return __atomic_load_n(&timer->ring->data_head, __ATOMIC_ACQUIRE) != timer->ring->data_tail;
    int64_t count;
    return read(timer->fd, &count, sizeof(count)) != sizeof(count) || count >= timer->period_ns;
}

bool perf_timer_is_dead(const struct perf_timer *timer)
{
    struct pollfd state = {.fd = timer->fd};
    return poll(&state, 1, 0) > 0;
}

uint64_t perf_timer_switch_mark(const struct perf_timer *timer)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return __atomic_load_n(&timer->ring->data_head, __ATOMIC_ACQUIRE);
}

// The newest record comes first. Leaving a CPU writes a sample, and then the record of a switch.
bool perf_timer_take_off_cpu(const struct perf_timer *timer, uint64_t mark,
                             struct kernel_snapshot *snapshot)
{
    struct perf_event_header newest, before;
    read_ring(timer, &(uint64_t){mark}, &newest, sizeof(newest));
    uint64_t at = mark + newest.size;
    read_ring(timer, &at, &before, sizeof(before));
    if (newest.type != PERF_RECORD_SWITCH || !(newest.misc & PERF_RECORD_MISC_SWITCH_OUT) ||
        before.type != PERF_RECORD_SAMPLE ||
        !read_registers(timer, &at, true, &snapshot->registers))
        return false;
    snapshot->content = SNAPSHOT_OFF_CPU;
    snapshot->stack_size = snapshot->kernel_depth = 0;
    return true;
}
