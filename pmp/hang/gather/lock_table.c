#include "pmp/hang/gather/lock_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

// "fe:00:1234"
static bool parse_file(char *at, struct file_lock *lock)
{
    unsigned major = strtoul(at, &at, 16);
    if (*at != ':')
        return false;
    lock->device = makedev(major, strtoul(at + 1, &at, 16));
    if (*at != ':')
        return false;
    lock->inode = strtoull(at + 1, NULL, 10);
    return true;
}

bool file_lock_parse(const char *line, struct file_lock *lock)
{
    char copy[256], *at, family[16], mode[16], pid[16], file[64], start[24], end[24];
    snprintf(copy, sizeof(copy), "%.*s", (int)strcspn(line, "\n"), line);
    *lock = (struct file_lock){.number = strtol(copy, &at, 10)};
    at += strspn(at, ": ");
    lock->is_waiting = *at == '-';
    at += strspn(at, "-> ");
    if (sscanf(at, "%15s %*s %15s %15s %63s %23s %23s", family, mode, pid, file, start, end) != 6 ||
        !parse_file(file, lock))
        return false;
    lock->family = strcmp(family, "FLOCK") == 0   ? FAMILY_FLOCK
                   : strcmp(family, "POSIX") == 0 ? FAMILY_POSIX
                                                  : FAMILY_OFD;
    lock->is_exclusive = strcmp(mode, "WRITE") == 0;
    lock->pid = (pid_t)strtol(pid, NULL, 10);
    lock->start = strtoull(start, NULL, 10);
    lock->end = end[0] == 'E' ? UINT64_MAX : strtoull(end, NULL, 10);
    return lock->family != FAMILY_OFD || strcmp(family, "OFDLCK") == 0;
}

bool file_locks_conflict(const struct file_lock *wanted, const struct file_lock *held)
{
    bool is_own =
        wanted->family == FAMILY_POSIX && held->family == FAMILY_POSIX && wanted->pid == held->pid;
    return wanted->inode == held->inode && !is_own &&
           (wanted->family == FAMILY_FLOCK) == (held->family == FAMILY_FLOCK) &&
           (wanted->is_exclusive || held->is_exclusive) && wanted->start <= held->end &&
           held->start <= wanted->end;
}

static bool could_be_asked(const struct file_lock *asked, const struct file_lock *row)
{
    return row->inode == asked->inode && row->family == asked->family && row->pid == asked->pid;
}

static bool has_same_terms(const struct file_lock *a, const struct file_lock *b)
{
    return a->start == b->start && a->end == b->end && a->is_exclusive == b->is_exclusive;
}

void lock_request_look_up(const char *table, struct lock_request *request)
{
    const struct lock_request asked = *request;
    struct file_lock row, held = {0};
    for (const char *line = table; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!file_lock_parse(line, &row))
            continue;
        if (!row.is_waiting) {
            held = row;
            if (!request->is_listed && row.device == asked.lock.device &&
                file_locks_conflict(&asked.lock, &row))
                request->taker = row.pid;
            continue;
        }
        bool is_same = has_same_terms(&asked.lock, &row);
        if (!could_be_asked(&asked.lock, &row) || (asked.is_exact && !is_same))
            continue;
        // The waiters for OFD locks have no pid to tell them apart.
        *request = (struct lock_request){.lock = row,
                                         .is_exact = is_same || row.family != FAMILY_OFD,
                                         .is_listed = true,
                                         .taker = held.number == row.number ? held.pid : 0};
        if (is_same)
            return;
    }
}
