// The kernel's list of file locks, as /proc/locks and a descriptor's fdinfo give it.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// A line such as "3: -> POSIX  ADVISORY  WRITE 812 fe:00:1234 0 EOF".
struct file_lock {
    long number; // a waiter has that of the lock in its way
    bool is_waiting, is_exclusive;
    enum lock_family { FAMILY_FLOCK, FAMILY_POSIX, FAMILY_OFD } family;
    pid_t pid; // -1 for an OFD lock
    dev_t device;
    uint64_t inode;
    uint64_t start, end; // the last byte is included
};

bool file_lock_parse(const char *line, struct file_lock *lock);

// Whether `held` is in the way of `wanted`, if they are on one device.
bool file_locks_conflict(const struct file_lock *wanted, const struct file_lock *held);

struct lock_request {
    struct file_lock lock;
    bool is_exact;  // otherwise its range or its mode is a guess
    bool is_listed; // its device is then the table's, which need not be what stat gives
    pid_t taker;    // of a lock in its way; not above 0 if that is unknown
};

// Completes what a call's arguments ask for from the text of /proc/locks. The table leaves out a
// request that queues behind another before Linux 5.13, and in a pid namespace one whose lock was
// taken by a process that has exited.
void lock_request_look_up(const char *table, struct lock_request *request);
