#include "pmp/proc/freezer.h"

#include "pmp/proc/procfs.h"

#include <fcntl.h>
#include <string.h>

// Looks where systemd and container runtimes mount the two versions of cgroups.
bool freezer_holds(pid_t pid)
{
    CLEANUP(text_deinit) struct text groups = {0};
    proc_read_all(&groups, PROC_STATUS_SIZE, "/proc/%d/cgroup", pid);
    static const struct {
        const char *controller, *mount, *file, *sign;
    } places[] = {
        {":freezer:", "/freezer", "freezer.state", "FROZEN"},
        {"0::", "", "cgroup.events", "frozen 1"},
        {"0::", "/unified", "cgroup.events", "frozen 1"},
    };
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        const char *group = strstr(text_str(&groups), places[i].controller);
        if (!group)
            continue;
        group += strlen(places[i].controller);
        CLEANUP(free_ptr)
        char *path = mem_printf("/sys/fs/cgroup%s%.*s/%s", places[i].mount,
                                (int)strcspn(group, "\n"), group, places[i].file);
        CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
        char state[256];
        if (proc_reread(fd, state, sizeof(state)) && strstr(state, places[i].sign))
            return true;
    }
    return false;
}
