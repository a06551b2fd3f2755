#include "pmp/arch/transfer.h"

#include "collapse/base/memory.h"

#include <limits.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { NONE = -1 };

// How the call gives its size: as a number, as iovecs and then their count, in a msghdr, or as
// a number of those.
enum size_form { NUMBER, VECTOR, MESSAGE, BATCH };

// The numbers are those of the arguments.
static const struct row {
    const char *name;
    enum transfer_kind kind;
    enum size_form form;
    int size, fd, flags, source_fd, source_offset;
    bool counts_as_io;
} rows[] = {
    // clang-format off
    {"read",            TRANSFER_READS,     NUMBER,  2, 0,    NONE, NONE, NONE, true},
    {"pread64",         TRANSFER_READS,     NUMBER,  2, 0,    NONE, NONE, NONE, true},
    {"readv",           TRANSFER_READS,     VECTOR,  1, 0,    NONE, NONE, NONE, true},
    {"preadv",          TRANSFER_READS,     VECTOR,  1, 0,    NONE, NONE, NONE, true},
    {"preadv2",         TRANSFER_READS,     VECTOR,  1, 0,    NONE, NONE, NONE, true},
    {"getrandom",       TRANSFER_GENERATES, NUMBER,  1, NONE, NONE, NONE, NONE, false},
    {"write",           TRANSFER_WRITES,    NUMBER,  2, 0,    NONE, NONE, NONE, true},
    {"pwrite64",        TRANSFER_WRITES,    NUMBER,  2, 0,    NONE, NONE, NONE, true},
    {"writev",          TRANSFER_WRITES,    VECTOR,  1, 0,    NONE, NONE, NONE, true},
    {"pwritev",         TRANSFER_WRITES,    VECTOR,  1, 0,    NONE, NONE, NONE, true},
    {"pwritev2",        TRANSFER_WRITES,    VECTOR,  1, 0,    NONE, NONE, NONE, true},
    {"sendto",          TRANSFER_WRITES,    NUMBER,  2, 0,    3,    NONE, NONE, false},
    {"sendmsg",         TRANSFER_WRITES,    MESSAGE, 1, 0,    2,    NONE, NONE, false},
    {"sendmmsg",        TRANSFER_WRITES,    BATCH,   2, 0,    3,    NONE, NONE, false},
    {"recvfrom",        TRANSFER_GATHERS,   NUMBER,  2, 0,    3,    NONE, NONE, false},
    {"recvmsg",         TRANSFER_GATHERS,   MESSAGE, 1, 0,    2,    NONE, NONE, false},
    {"recvmmsg",        TRANSFER_GATHERS,   BATCH,   2, 0,    3,    NONE, NONE, false},
    {"io_getevents",    TRANSFER_GATHERS,   NUMBER,  1, NONE, NONE, NONE, NONE, false},
    {"io_pgetevents",   TRANSFER_GATHERS,   NUMBER,  1, NONE, NONE, NONE, NONE, false},
    {"sendfile",        TRANSFER_COPIES,    NUMBER,  3, 0,    NONE, 1,    2,    true},
    {"copy_file_range", TRANSFER_COPIES,    NUMBER,  4, 2,    NONE, 0,    1,    true},
    // clang-format on
};

static long numbers[ARRAY_LEN(rows)];

static void number_rows(void)
{
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        numbers[i] = syscall_number(rows[i].name);
}

static const struct row *row_of(long number)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, number_rows);
    for (size_t i = 0; number >= 0 && i < ARRAY_LEN(rows); i++)
        if (numbers[i] == number)
            return &rows[i];
    return NULL;
}

static uint64_t size_of_vector(uint64_t addr, uint64_t count, const struct code_reader *memory)
{
    struct iovec parts[IOV_MAX];
    size_t size = count * sizeof(*parts);
    if (count > IOV_MAX || memory->read(memory->context, addr, parts, size) != size)
        return 0;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += parts[i].iov_len;
    return total;
}

static uint64_t size_of_message(uint64_t addr, const struct code_reader *memory)
{
    struct msghdr message;
    if (memory->read(memory->context, addr, &message, sizeof(message)) != sizeof(message))
        return 0;
    return size_of_vector((uintptr_t)message.msg_iov, message.msg_iovlen, memory);
}

static uint64_t size_of(const struct row *row, const uint64_t *arguments,
                        const struct code_reader *memory)
{
    uint64_t first = arguments[row->size];
    return row->form == VECTOR    ? size_of_vector(first, arguments[row->size + 1], memory)
           : row->form == MESSAGE ? size_of_message(first, memory)
                                  : first;
}

// A batch that has got to its last message counts that one, however little of it has been moved.
static void measure_last_message(struct transfer *transfer, uint64_t batch_addr,
                                 const struct code_reader *memory)
{
    uint64_t addr = batch_addr + (transfer->done - 1) * sizeof(struct mmsghdr);
    unsigned length = 0;
    memory->read(memory->context, addr + offsetof(struct mmsghdr, msg_len), &length,
                 sizeof(length));
    transfer->size = size_of_message(addr, memory);
    transfer->done = length;
    transfer->counts_messages = false;
}

static bool takes_what_there_is(const struct row *row, const struct syscall *call)
{
    if (row->flags == NONE)
        return false;
    uint64_t flags = call->arguments[row->flags];
    bool waits_for_all =
        syscall_is(call->number, "recvmmsg") ? !(flags & MSG_WAITFORONE) : flags & MSG_WAITALL;
    return flags & MSG_DONTWAIT || (row->kind == TRANSFER_GATHERS && !waits_for_all);
}

struct transfer transfer_of(const struct syscall *call, uint64_t result,
                            const struct code_reader *memory)
{
    // No call moves more at once.
    const uint64_t most = 0x7ffff000;
    const struct row *row = row_of(call->number);
    if (!row || takes_what_there_is(row, call))
        return (struct transfer){.kind = TRANSFER_NONE, .fd = NONE, .source_fd = NONE};
    const uint64_t *arguments = call->arguments;
    uint64_t size = size_of(row, arguments, memory);
    struct transfer transfer = {
        .kind = row->kind,
        .fd = row->fd == NONE ? NONE : (int)arguments[row->fd],
        .source_fd = row->source_fd == NONE ? NONE : (int)arguments[row->source_fd],
        .source_offset_addr = row->source_offset == NONE ? 0 : arguments[row->source_offset],
        .size = size < most ? size : most,
        .done = result,
        .counts_messages = row->form == BATCH,
        .counts_as_io = row->counts_as_io,
    };
    if (row->form == BATCH && result && result == size &&
        (row->kind == TRANSFER_WRITES || arguments[row->flags] & MSG_WAITALL))
        measure_last_message(&transfer, arguments[1], memory);
    return transfer;
}
