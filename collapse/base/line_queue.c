#include "collapse/base/line_queue.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { MOST_UNSENT = 1 << 20, LAST_WAIT_MS = 2000 };

// Others share the open file, so it cannot be made non-blocking. A pipe that is ready takes
// PIPE_BUF.
static void send_within(struct line_queue *queue, int timeout_ms)
{
    struct text *unsent = &queue->unsent;
    while (unsent->len && !queue->error &&
           poll(&(struct pollfd){queue->fd, POLLOUT, 0}, 1, timeout_ms) > 0) {
        ssize_t sent = write(queue->fd, unsent->data, MIN(unsent->len, PIPE_BUF));
        if (sent < 0) {
            queue->error = errno == EAGAIN || errno == EINTR ? 0 : errno;
            return;
        }
        unsent->len -= sent;
        memmove(unsent->data, unsent->data + sent, unsent->len + 1);
    }
}

void line_queue_send(struct line_queue *queue)
{
    send_within(queue, 0);
}

void line_queue_add(struct line_queue *queue, const char *line)
{
    if (queue->unsent.len < MOST_UNSENT)
        text_printf(&queue->unsent, "%s", line);
    else
        queue->dropped++;
    line_queue_send(queue);
}

struct error *line_queue_close(struct line_queue *queue, const char *name)
{
    send_within(queue, LAST_WAIT_MS);
    size_t lost = queue->dropped;
    for (size_t i = 0; i < queue->unsent.len; i++)
        lost += queue->unsent.data[i] == '\n';
    text_deinit(&queue->unsent);
    if (queue->error)
        return error_new("cannot write %s: %s", name, strerror(queue->error));
    return lost ? error_new("%s was not read, and has lost %zu line%s", name, lost, plural(lost))
                : NULL;
}
