// transfers CALL:DESCRIPTOR...: for each argument a thread, "caller", makes that call again and
// again, with a "partner" at the other end. It is a correct program: it goes on after a short count
// or EINTR, and fails only if a byte is wrong.
//
// For each line of input, and at its end, it prints the calls made, the short counts and the
// failures. Counts that are short by nature are not among them.
#include "tests/targets/target.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

// A stream repeats with a prime period, so that bytes which are lost or doubled show.
enum { PERIOD = 65521, LARGEST = 256 << 10, MESSAGES = 64, MESSAGE_SIZE = 1024, MOST_STREAMS = 64 };
static char pattern[PERIOD + LARGEST];
static int pattern_fd;
static atomic_long calls, shorts, failures;
static atomic_bool is_ending;

struct stream {
    const char *call, *descriptor;
    int fd, partner_fd;
    size_t size;
    bool is_outgoing, is_file, is_short_by_nature;
    char buffer[LARGEST], partner_buffer[LARGEST];
};

static bool is(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

static void connect_on_loopback(int *ends)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, generic, sizeof(address)) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, generic, &(socklen_t){sizeof(address)}) == 0);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(ends[0], generic, sizeof(address)) == 0);
    ends[1] = accept(listener, NULL, NULL);
    close(listener);
}

// ends[0] is read, and ends[1] written.
static void open_ends(struct stream *stream, int *ends)
{
    const char *kind = stream->descriptor;
    struct termios raw = {0};
    cfmakeraw(&raw);
    if (is(kind, "pipe"))
        CHECK(pipe(ends) == 0);
    else if (is(kind, "tcp"))
        connect_on_loopback(ends);
    else if (is(kind, "terminal"))
        CHECK(openpty(&ends[!stream->is_outgoing], &ends[stream->is_outgoing], NULL, &raw, NULL) ==
              0);
    else if (is(kind, "file"))
        ends[1] = memfd_create("copy", 0), ends[0] = pattern_fd;
    else if (kind[0] == '/')
        ends[0] = ends[1] = open(kind, O_RDWR);
    else if (!is(kind, "none"))
        CHECK(socketpair(AF_UNIX, is(kind, "datagram") ? SOCK_DGRAM : SOCK_STREAM, 0, ends) == 0);
}

static void open_stream(struct stream *stream)
{
    const char *call = stream->call, *kind = stream->descriptor;
    int ends[2] = {-1, -1};
    stream->is_outgoing = strstr(call, "write") || strstr(call, "send") || strstr(call, "copy");
    open_ends(stream, ends);
    stream->fd = ends[stream->is_outgoing];
    stream->is_file = is(kind, "file");
    bool is_endless = kind[0] == '/' || is(kind, "none");
    stream->partner_fd = stream->is_file || is_endless ? -1 : ends[!stream->is_outgoing];
    stream->size = is(kind, "terminal")   ? 16 << 10
                   : is(kind, "datagram") ? MESSAGES * MESSAGE_SIZE
                                          : LARGEST;
    stream->is_short_by_nature =
        is(kind, "nonblocking") || (strstr(call, "read") && stream->partner_fd >= 0) ||
        (is(call, "sendfile") && is(kind, "pipe")) || (is(call, "recv") && is(kind, "datagram"));
    struct timeval hour = {3600, 0};
    if (is(kind, "timed"))
        CHECK(setsockopt(stream->fd, SOL_SOCKET, stream->is_outgoing ? SO_SNDTIMEO : SO_RCVTIMEO,
                         &hour, sizeof(hour)) == 0);
    if (is(kind, "nonblocking"))
        CHECK(fcntl(stream->fd, F_SETFL, O_NONBLOCK) == 0);
}

// On a stream it is one large message.
static ssize_t move_messages(const struct stream *stream, char *bytes)
{
    size_t count = is(stream->descriptor, "datagram") ? MESSAGES : 1, size = stream->size / count;
    struct iovec parts[MESSAGES];
    struct mmsghdr messages[MESSAGES];
    for (size_t i = 0; i < count; i++) {
        parts[i] = (struct iovec){bytes + i * size, size};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    int moved = stream->is_outgoing ? sendmmsg(stream->fd, messages, count, 0)
                                    : recvmmsg(stream->fd, messages, count, MSG_WAITALL, NULL);
    return moved < 0 ? moved : (ssize_t)((moved - 1) * size + messages[moved - 1].msg_len);
}

FRAME ssize_t call_once(struct stream *stream, off_t offset)
{
    const char *call = stream->call;
    int fd = stream->fd;
    size_t size = stream->size;
    char *bytes = stream->is_outgoing ? pattern + offset : stream->buffer;
    struct iovec halves[] = {{bytes, size / 2}, {bytes + size / 2, size / 2}};
    struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
    if (stream->is_file)
        lseek(fd, stream->is_outgoing ? 0 : offset, SEEK_SET);
    // clang-format off
    return is(call, "write")           ? write(fd, bytes, size)
         : is(call, "writev")          ? writev(fd, halves, 2)
         : is(call, "send")            ? send(fd, bytes, size, 0)
         : is(call, "sendmsg")         ? sendmsg(fd, &message, 0)
         : is(call, "sendfile")        ? sendfile(fd, pattern_fd, &offset, size)
         : is(call, "copy_file_range") ? copy_file_range(pattern_fd, &offset, fd, NULL, size, 0)
         : is(call, "read")            ? read(fd, bytes, size)
         : is(call, "readv")           ? readv(fd, halves, 2)
         : is(call, "recv")            ? recv(fd, bytes, size, MSG_WAITALL)
         : is(call, "recvmsg")         ? recvmsg(fd, &message, MSG_WAITALL)
         : is(call, "getrandom")       ? syscall(SYS_getrandom, bytes, size, 0)
                                       : move_messages(stream, bytes);
    // clang-format on
}

static void check_bytes(struct stream *stream, off_t offset, ssize_t size)
{
    if (stream->is_file && stream->is_outgoing)
        CHECK(pread(stream->fd, stream->buffer, size, 0) == size);
    if (stream->is_file || (!stream->is_outgoing && stream->partner_fd >= 0))
        CHECK(memcmp(stream->buffer, pattern + offset, size) == 0);
}

FRAME void *caller(void *argument)
{
    struct stream *stream = argument;
    for (off_t offset = 0; !is_ending; calls++) {
        ssize_t moved = call_once(stream, offset);
        if (moved < 0 && errno == EAGAIN)
            poll(&(struct pollfd){stream->fd, stream->is_outgoing ? POLLOUT : POLLIN, 0}, 1, -1);
        else if (moved < 0)
            failures++;
        if (moved < 0)
            continue;
        shorts += (size_t)moved < stream->size && !stream->is_short_by_nature;
        check_bytes(stream, offset, moved);
        offset = (offset + moved) % PERIOD;
    }
    return NULL;
}

FRAME void *partner(void *argument)
{
    struct stream *stream = argument;
    size_t size = is(stream->descriptor, "datagram") ? MESSAGE_SIZE : 64 << 10;
    name_thread("partner");
    for (off_t offset = 0;;) {
        ssize_t moved = stream->is_outgoing ? read(stream->partner_fd, stream->partner_buffer, size)
                                            : write(stream->partner_fd, pattern + offset, size);
        CHECK(moved > 0);
        CHECK(!stream->is_outgoing || memcmp(stream->partner_buffer, pattern + offset, moved) == 0);
        offset = (offset + moved) % PERIOD;
    }
    return NULL;
}

static void report(void)
{
    dprintf(STDOUT_FILENO, "%ld %ld %ld\n", calls, shorts, failures);
}

int main(int argc, char **argv)
{
    CHECK(argc <= MOST_STREAMS);
    for (size_t i = 0; i < sizeof(pattern); i++)
        pattern[i] = (char)((i % PERIOD * 2654435761u) >> 13);
    pattern_fd = memfd_create("pattern", 0);
    CHECK(write(pattern_fd, pattern, sizeof(pattern)) == sizeof(pattern));
    pthread_t callers[MOST_STREAMS];
    for (int i = 1; i < argc; i++) {
        struct stream *stream = calloc(1, sizeof(*stream));
        stream->call = strtok(argv[i], ":");
        stream->descriptor = strtok(NULL, ":");
        open_stream(stream);
        if (stream->partner_fd >= 0)
            start_thread_with(partner, stream);
        callers[i] = start_thread_with(caller, stream);
        CHECK(pthread_setname_np(callers[i], "caller") == 0);
    }
    announce_ready();
    for (int byte; (byte = getchar()) != EOF;)
        if (byte == '\n')
            report();
    is_ending = true;
    for (int i = 1; i < argc; i++)
        pthread_join(callers[i], NULL);
    report();
    _exit(0);
}
