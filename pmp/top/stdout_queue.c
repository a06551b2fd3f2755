#include "pmp/top/stdout_queue.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

struct error *stdout_queue_flush(struct stdout_queue *stdout_queue)
{
    while (stdout_queue->written < stdout_queue->text.len) {
        if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, 0) <= 0)
            return NULL;
        // A writable pipe takes this much at once.
        size_t left = stdout_queue->text.len - stdout_queue->written;
        ssize_t count = write(STDOUT_FILENO, stdout_queue->text.data + stdout_queue->written,
                              left < PIPE_BUF ? left : PIPE_BUF);
        if (count < 0)
            return errno == EAGAIN ? NULL : error_errno("cannot write standard output");
        stdout_queue->written += count;
    }
    text_clear(&stdout_queue->text);
    stdout_queue->written = 0;
    return NULL;
}
