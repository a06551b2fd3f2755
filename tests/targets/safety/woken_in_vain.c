// On a byte of input, a thread waits 300 ms for a socket that the main thread keeps writing to.
// Each write that is read wakes it inside the kernel, with nothing to receive.
#include "tests/targets/target.h"

#include <sys/socket.h>

static int sockets[2];

FRAME void *receive(void *unused)
{
    char byte;
    CHECK(getchar() != EOF);
    CHECK(recv(sockets[0], &byte, 1, 0) < 0 && errno == EAGAIN);
    dprintf(STDOUT_FILENO, "timed out\n");
    return unused;
}

int main(void)
{
    struct timeval timeout = {0, 300 * 1000};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    CHECK(setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0);
    start_thread_with(receive, NULL);
    announce_ready();
    for (char byte = 0;; spin_ns(20 * 1000))
        CHECK(write(sockets[0], &byte, 1) == 1 && read(sockets[1], &byte, 1) == 1);
}
