// What becomes of a call that a stop has landed in, as a table.
#include "collapse/base/memory.h"
#include "pmp/trace/stop_effect.h"
#include "tests/support/unit.h"

#include <string.h>
#include <sys/socket.h>

enum { SIZE = 1000 };

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads
static const struct row {
    const char *call;
    enum call_outcome outcome;
    uint64_t result;
    enum descriptor_kind kind;
    enum call_fate fate;
    uint64_t flags;
    bool is_nonblocking, is_filtered, has_signal, source_has_ended, is_sent_back;
} rows[] = {
#define ENDED(name, how, on, its_fate) \
    .call = #name, .outcome = CALL_##how, .kind = DESCRIPTOR_##on, .fate = FATE_##its_fate
#define SHORT(name, on, its_fate) ENDED(name, SUCCEEDED, on, its_fate), .result = SIZE / 2
    {SHORT(write, PIPE, CUT_SHORT)},
    {SHORT(write, DEVICE, CUT_SHORT)},
    {SHORT(write, FILE, UNTOUCHED)},
    {SHORT(write, SOCKET, UNTOUCHED), .is_nonblocking = true},
    {SHORT(write, SOCKET, UNTOUCHED), .has_signal = true},
    {ENDED(write, SUCCEEDED, PIPE, UNTOUCHED), .result = SIZE},
    {SHORT(sendto, SOCKET, CUT_SHORT)},
    {SHORT(sendto, SOCKET, UNTOUCHED), .flags = MSG_DONTWAIT},
    {SHORT(recvfrom, SOCKET, UNTOUCHED)},
    {SHORT(recvfrom, SOCKET, CUT_SHORT), .flags = MSG_WAITALL},
    {ENDED(recvfrom, SUCCEEDED, SOCKET, UNTOUCHED), .flags = MSG_WAITALL},
    {SHORT(recvmmsg, SOCKET, CUT_SHORT)},
    {SHORT(recvmmsg, SOCKET, UNTOUCHED), .flags = MSG_WAITFORONE},
    {SHORT(read, PIPE, UNTOUCHED)},
    {SHORT(read, DEVICE, UNTOUCHED)},
    {SHORT(read, ENDLESS, STARTED_OVER)},
    {SHORT(getrandom, UNKNOWN, STARTED_OVER)},
    {SHORT(getrandom, UNKNOWN, UNTOUCHED), .is_sent_back = true},
    {SHORT(write, PIPE, UNTOUCHED), .is_sent_back = true},
    {SHORT(copy_file_range, FILE, CUT_SHORT)},
    {SHORT(copy_file_range, FILE, UNTOUCHED), .source_has_ended = true},
    {SHORT(sendfile, PIPE, UNTOUCHED)},
    {SHORT(getdents64, FILE, UNTOUCHED)},

    {ENDED(epoll_pwait, GIVES_EINTR, UNKNOWN, REPEATED)},
    {ENDED(read, GIVES_EINTR, SOCKET, REPEATED)},
    {ENDED(read, GIVES_EINTR, DEVICE, INTERRUPTED)},
    {ENDED(ioctl, GIVES_EINTR, DEVICE, INTERRUPTED)},
    {ENDED(ioctl, GIVES_EINTR, DEVICE, UNTOUCHED), .has_signal = true},
    {ENDED(read, RESUMES, PIPE, UNTOUCHED), .is_filtered = true},
    {ENDED(nanosleep, CONTINUES, UNKNOWN, UNTOUCHED)},
    {ENDED(nanosleep, CONTINUES, UNKNOWN, REPEATED), .is_filtered = true},
    {ENDED(restart_syscall, CONTINUES, UNKNOWN, UNTOUCHED), .is_filtered = true},
};

TEST(each_row_of_the_table)
{
    for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++) {
        uint64_t fourth = strcmp(row->call, "sendfile") == 0 ? SIZE : row->flags;
        struct cpu_state cpu = {.call = {syscall_number(row->call), {3, SIZE, SIZE, fourth, SIZE}},
                                .registers.in_syscall = !row->is_sent_back,
                                .outcome = row->outcome,
                                .result = row->result};
        struct call_facts facts = {
            .cpu = &cpu,
            .transfer = transfer_of(&cpu.call, cpu.result, NULL),
            .descriptor = {.kind = row->kind, .is_nonblocking = row->is_nonblocking},
            .source = {.kind = DESCRIPTOR_FILE,
                       .position = row->source_has_ended ? 9000 : 500,
                       .size = 9000},
            .is_filtered = row->is_filtered,
            .has_signal = row->has_signal,
        };
        if (call_fate_of(&facts) != row->fate)
            fail_msg("row %td, %s: fate %d", row - rows, row->call, call_fate_of(&facts));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_of_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
