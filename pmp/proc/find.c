#include "pmp/proc/find.h"

#include "collapse/base/hash.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void add_once(pid_list *pids, pid_t pid)
{
    vec_each(known, pids)
        if (*known == pid)
            return;
    vec_push(pids, pid);
}

static struct error *find_by_id(const char *text, struct notes *notes, pid_list *pids)
{
    long id = strtol(text, NULL, 10);
    if (id <= 0 || id > INT_MAX)
        return error_usage("'%s' is not a process id", text);
    char status[PROC_STATUS_SIZE];
    if (!proc_read(status, sizeof(status), "/proc/%ld/status", id)) {
        if (getpgid((pid_t)id) >= 0)
            return error_new("process %ld is hidden from this user by /proc's hidepid option; "
                             "run pmp as its owner or as root",
                             id);
        return error_new("no such process: %ld; a process in another container has another id here",
                         id);
    }
    pid_t pid = (pid_t)strtol(proc_field(status, "Tgid"), NULL, 10);
    if (pid == getpid())
        return error_new("process %d is pmp itself", pid);
    if (pid != id)
        notes_add(notes, "%ld is a thread of process %d; add --tid %ld for that thread alone", id,
                  pid, id);
    add_once(pids, pid);
    return NULL;
}

static bool has_in_command(pid_t pid, const char *name)
{
    CLEANUP(text_deinit) struct text command = {0};
    return proc_read_command(pid, &command) && strstr(command.data, name);
}

// A server's workers often write over their command lines.
static bool runs_file(pid_t pid, const char *name)
{
    CLEANUP(free_ptr) char *link = mem_printf("/proc/%d/exe", pid);
    char path[PATH_MAX] = "";
    if (readlink(link, path, sizeof(path) - 1) < 0)
        return false;
    CLEANUP(free_ptr) char *replaced = mem_printf("%s (deleted)", name);
    return strcmp(path_basename(path), name) == 0 || strcmp(path_basename(path), replaced) == 0;
}

// The kernel keeps only 15 bytes of a name, so the rest of a longer one must show elsewhere.
static bool has_name(pid_t pid, const char *name)
{
    enum { KEPT = 15 };
    struct proc_stat stat;
    if (!proc_read_stat(pid, &stat) || proc_stat_has_exited(&stat))
        return false;
    if (strcmp(stat.name, name) == 0)
        return true;
    return strlen(name) > KEPT && strncmp(stat.name, name, KEPT) == 0 &&
           (has_in_command(pid, name) || runs_file(pid, name));
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    enum { DEEPEST = 1024 };
    struct proc_stat stat;
    for (int depth = 0; pid != ancestor && depth < DEEPEST && proc_read_stat(pid, &stat); depth++)
        pid = stat.parent;
    return pid == ancestor;
}

static bool is_ancestor_of_all(pid_t ancestor, const pid_list *pids)
{
    vec_each(pid, pids)
        if (!descends_from(*pid, ancestor))
            return false;
    return true;
}

static struct error *refuse_ambiguous(const char *name, const pid_list *matches)
{
    enum { MOST_LISTED = 10 };
    CLEANUP(text_deinit) struct text list = {0};
    CLEANUP(text_deinit) struct text command = {0};
    for (size_t i = 0; i < matches->len && i < MOST_LISTED; i++) {
        proc_read_command(matches->data[i], &command);
        text_printf(&list, "%s%d (%.60s)", i ? ", " : "", matches->data[i], text_str(&command));
    }
    return error_new("%zu unrelated processes are named '%s'; choose by id: %s%s", matches->len,
                     name, text_str(&list), matches->len > MOST_LISTED ? ", ..." : "");
}

size_t find_count_other_children(const pid_list *parents)
{
    CLEANUP(int_map_deinit) struct int_map is_parent = {0};
    vec_each(pid, parents)
        int_map_set(&is_parent, *pid, true);
    CLEANUP(vec_deinit) pid_list all = {0};
    proc_list_processes(&all);
    size_t count = 0;
    struct proc_stat stat;
    vec_each(pid, &all)
        count += *pid != getpid() && !int_map_get(&is_parent, *pid) &&
                 proc_read_stat(*pid, &stat) && !proc_stat_has_exited(&stat) &&
                 int_map_get(&is_parent, stat.parent);
    return count;
}

static struct error *find_by_name(const char *name, pid_list *pids)
{
    CLEANUP(vec_deinit) pid_list all = {0};
    CLEANUP(vec_deinit) pid_list matches = {0};
    if (!proc_list_processes(&all))
        return error_errno("cannot list /proc");
    vec_each(pid, &all)
        if (*pid != getpid() && has_name(*pid, name))
            vec_push(&matches, *pid);
    if (!matches.len)
        return error_new("no process is named '%s'; 'ps -e' lists the names", name);
    vec_each(ancestor, &matches) {
        if (!is_ancestor_of_all(*ancestor, &matches))
            continue;
        add_once(pids, *ancestor);
        vec_each(pid, &matches)
            add_once(pids, *pid);
        return NULL;
    }
    return refuse_ambiguous(name, &matches);
}

struct error *find_processes(const char *text, struct notes *notes, pid_list *pids)
{
    // Blanks between ids are what "$(pidof NAME)" gives; in a name they are part of it.
    bool only_ids = !text[strspn(text, "0123456789-, \t\n")];
    CLEANUP(free_ptr) char *copy = mem_strdup(text);
    char *rest = copy;
    bool any = false;
    for (char *item; (item = strsep(&rest, only_ids ? ", \t\n" : ","));) {
        if (!*item)
            continue;
        any = true;
        bool is_id = !item[strspn(item, "-0123456789")];
        TRY(is_id ? find_by_id(item, notes, pids) : find_by_name(item, pids));
    }
    return any ? NULL : error_usage("-p needs a process id or a name, and got '%s'", text);
}
