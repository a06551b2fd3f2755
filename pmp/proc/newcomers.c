#include "pmp/proc/newcomers.h"

#include "collapse/base/clock.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MOST_PROBED = 2048, MOST_RETRIED = 16 };

void newcomers_init(struct newcomers *newcomers)
{
    *newcomers = (struct newcomers){.loadavg_fd = proc_open("/proc/loadavg")};
    struct statfs system;
    if (fstatfs(newcomers->loadavg_fd, &system) < 0 || system.f_type != PROC_SUPER_MAGIC)
        close_fd(&newcomers->loadavg_fd);
}

void newcomers_deinit(struct newcomers *newcomers)
{
    close_fd(&newcomers->loadavg_fd);
    vec_deinit(&newcomers->second_chances);
}

static pid_t read_last_id(int loadavg_fd)
{
    char text[128];
    const char *space = proc_reread(loadavg_fd, text, sizeof(text)) ? strrchr(text, ' ') : NULL;
    return space ? (pid_t)strtol(space, NULL, 10) : 0;
}

void newcomers_poll(struct newcomers *newcomers, pid_list *ids)
{
    ids->len = 0;
    pid_t before = newcomers->last_id, last = read_last_id(newcomers->loadavg_fd);
    newcomers->last_id = last;
    if (!last) {
        if (clock_now_ns() < newcomers->next_listing_ns)
            return;
        newcomers->next_listing_ns = clock_now_ns() + 100 * NS_PER_MS;
    }
    if (!before || last < before || last - before > MOST_PROBED) {
        proc_list_processes(ids);
    } else {
        vec_each(id, &newcomers->second_chances)
            vec_push(ids, *id);
        for (pid_t id = before + 1; id <= last; id++)
            vec_push(ids, id);
    }
    // An id is given out a moment before its process appears in /proc.
    newcomers->second_chances.len = 0;
    for (pid_t id = last - MOST_RETRIED < before ? before + 1 : last - MOST_RETRIED; id <= last;
         id++)
        vec_push(&newcomers->second_chances, id);
}
