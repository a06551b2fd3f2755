#include "pmp/symbol/naming_jobs.h"

#include "collapse/base/clock.h"
#include "collapse/base/text.h"
#include "pmp/symbol/naming_child.h"
#include "pmp/symbol/naming_protocol.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WIDTH = 8, LONG_QUEUE = 8, MOST_ENDING = 8, POLL_MS = 500, KILL_WAIT_MS = 1000 };
static const int64_t max_silence_ns = 30 * NS_PER_S, max_duration_ns = 600 * NS_PER_S;
static const size_t max_reply_size = (size_t)1 << 30;

struct naming_process {
    pid_t pid;
    int fd;
};

typedef VEC(struct naming_process *) process_list;

struct running {
    struct naming_job *job;
    struct text inbox;
    size_t received;
    int64_t busy_ns, silent_ns;
};

size_t naming_cpu_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

static struct naming_process *start_process(struct module_source source)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        naming_child_run(ends[1], source);
    }
    close_fd(&ends[1]);
    if (pid > 0)
        return mem_copy(&(struct naming_process){pid, ends[0]}, sizeof(struct naming_process));
    close_fd(&ends[0]);
    return NULL;
}

static void kill_process(const struct naming_process *process)
{
    // While its end of the socket is open it lives, so its pid cannot be another's by now.
    if (poll(&(struct pollfd){.fd = process->fd, .events = POLLRDHUP}, 1, 0) == 0)
        kill(process->pid, SIGKILL);
}

void naming_process_destroy(struct naming_process *process)
{
    if (!process)
        return;
    kill_process(process);
    struct pollfd peer = {.fd = process->fd, .events = POLLRDHUP};
    // One that is stuck in a file system is left behind.
    int result;
    do
        result = poll(&peer, 1, KILL_WAIT_MS);
    while (result < 0 && errno == EINTR);
    while (result > 0 && waitpid(process->pid, NULL, 0) < 0 && errno == EINTR) {
    }
    close(process->fd);
    free(process);
}

pid_t naming_process_id(const struct naming_process *process)
{
    return process->pid;
}

static bool send_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? sent : 0;
    }
    return true;
}

static bool send_request(const struct naming_job *job)
{
    struct naming_request request = {job->kind, job->addresses.len};
    return job->process && send_all(job->process->fd, &request, sizeof(request)) &&
           send_all(job->process->fd, job->addresses.data, request.count * sizeof(uint64_t));
}

static bool start(struct naming_job *job, struct notes *notes)
{
    if (send_request(job))
        return true;
    naming_process_destroy(job->process);
    job->process = start_process(job->source);
    if (send_request(job))
        return true;
    notes_add(notes, "cannot start a process to look up names: %s", strerror(errno));
    naming_process_destroy(job->process);
    job->process = NULL;
    return false;
}

static void finish(struct running *running, const char *failure)
{
    struct naming_job *job = running->job;
    job->has_crashed = failure;
    if (failure && !job->trouble)
        job->trouble = mem_printf("reading it or its debug information %s, so some names are "
                                  "missing; the file is probably damaged",
                                  failure);
    text_deinit(&running->inbox);
    *running = (struct running){0};
}

static void read_resolution(struct address_names *names, struct cursor in)
{
    uint64_t address = cursor_uint(&in, 8);
    struct resolution found = {.has_start = cursor_uint(&in, 1)};
    found.start = cursor_uint(&in, 8);
    CLEANUP(vec_deinit) VEC(struct source_frame) frames = {0};
    while (cursor_remaining(&in)) {
        struct source_frame frame = {.line = cursor_uint(&in, 4)};
        frame.function = cursor_string(&in);
        frame.file = cursor_string(&in);
        vec_push(&frames, frame);
    }
    found.frames = frames.data;
    found.count = frames.len;
    if (!in.failed)
        address_names_set(names, address, found);
}

// Uses up the whole messages in the inbox, and returns whether the last one has come.
static bool read_messages(struct running *running, struct notes *notes)
{
    struct text *inbox = &running->inbox;
    struct cursor in = cursor_at((struct bytes){(uint8_t *)inbox->data, inbox->len}, 0);
    for (size_t used = 0;; used = in.offset) {
        struct cursor message = cursor_at(cursor_take(&in, cursor_uint(&in, 4)), 0);
        if (in.failed) {
            memmove(inbox->data, inbox->data + used, inbox->len -= used);
            return false;
        }
        switch ((enum message_type)cursor_uint(&message, 1)) {
        case MESSAGE_RESOLUTION:
            read_resolution(running->job->names, message);
            break;
        case MESSAGE_MODULE_NOTE:
            running->job->trouble = running->job->trouble ?: mem_strdup(cursor_string(&message));
            break;
        case MESSAGE_NOTE:
            notes_add(notes, "%s", cursor_string(&message));
            break;
        case MESSAGE_END:
            return true;
        }
    }
}

static void serve(struct running *running, bool is_readable, int64_t waited_ns, struct notes *notes)
{
    struct naming_job *job = running->job;
    bool may_be_downloading = clock_now_ns() < job->source.download_deadline_ns;
    running->busy_ns += may_be_downloading ? 0 : waited_ns;
    running->silent_ns = is_readable || may_be_downloading ? 0 : running->silent_ns + waited_ns;
    if (running->silent_ns > max_silence_ns || running->busy_ns > max_duration_ns) {
        finish(running, "took too long");
        return;
    }
    if (!is_readable)
        return;

    char block[1 << 16];
    ssize_t got = read(job->process->fd, block, sizeof(block));
    if (got <= 0 || (running->received += got) > max_reply_size ||
        running->inbox.len > MAX_MESSAGE_SIZE) {
        finish(running, "crashed or ran out of memory");
        return;
    }
    text_append(&running->inbox, block, got);
    if (read_messages(running, notes))
        finish(running, NULL);
}

static void await_ending(process_list *ending)
{
    vec_each(process, ending)
        naming_process_destroy(*process);
    vec_deinit(ending);
}

// A killed process needs a CPU to exit, which on a busy machine is not worth waiting for each time.
static void dismiss(struct naming_job *job, process_list *ending)
{
    if (job->may_keep_process && !job->has_crashed)
        return;
    if (ending->len == MOST_ENDING)
        await_ending(ending);
    kill_process(job->process);
    vec_push(ending, job->process);
    job->process = NULL;
}

// NULL if there is none for this slot. Small jobs mostly wait for a CPU, so a long queue is worked
// off from its end too, in the slots beyond `width`.
static struct naming_job *next_job(struct naming_job **first, struct naming_job **end,
                                   bool is_beyond_width)
{
    if (is_beyond_width)
        return *end - *first > LONG_QUEUE ? --*end : NULL;
    return *first < *end ? (*first)++ : NULL;
}

void naming_jobs_run(struct naming_job *jobs, size_t count, size_t width, struct notes *notes)
{
    if (!count)
        return;
    struct running running[MAX_WIDTH] = {0};
    struct pollfd fds[MAX_WIDTH];
    CLEANUP(await_ending) process_list ending = {0};
    for (struct naming_job *first = jobs, *end = jobs + count, *job;;) {
        bool any = false;
        for (size_t i = 0; i < MAX_WIDTH; i++) {
            while (!running[i].job && (job = next_job(&first, &end, i >= width)))
                running[i].job = start(job, notes) ? job : NULL;
            fds[i] = (struct pollfd){running[i].job ? running[i].job->process->fd : -1, POLLIN, 0};
            any |= running[i].job != NULL;
        }
        if (!any)
            return;

        int64_t before_ns = clock_now_ns();
        poll(fds, MAX_WIDTH, POLL_MS);
        // Time that pmp spent suspended does not count against anyone.
        int64_t waited_ns = clock_now_ns() - before_ns;
        waited_ns = waited_ns < POLL_MS * NS_PER_MS ? waited_ns : POLL_MS * NS_PER_MS;
        for (size_t i = 0; i < MAX_WIDTH; i++) {
            if (!(job = running[i].job))
                continue;
            serve(&running[i], fds[i].revents, waited_ns, notes);
            if (!running[i].job)
                dismiss(job, &ending);
        }
    }
}
