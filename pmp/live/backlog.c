#include "pmp/live/backlog.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

struct error *backlog_flush(struct backlog *backlog)
{
    while (backlog->written < backlog->text.len) {
        if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, 0) <= 0)
            return NULL;
        // A writable pipe takes this much at once.
        size_t left = backlog->text.len - backlog->written;
        ssize_t count = write(STDOUT_FILENO, backlog->text.data + backlog->written,
                              left < PIPE_BUF ? left : PIPE_BUF);
        if (count < 0)
            return errno == EAGAIN ? NULL : error_errno("cannot write standard output");
        backlog->written += count;
    }
    text_clear(&backlog->text);
    backlog->written = 0;
    return NULL;
}
