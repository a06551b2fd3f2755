// What one of a thread's descriptors is. Nothing here waits for the file system behind it.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct descriptor {
    enum descriptor_kind {
        DESCRIPTOR_UNKNOWN, // closed, or forbidden to pmp
        DESCRIPTOR_FILE,    // or a disk
        DESCRIPTOR_PIPE,
        DESCRIPTOR_SOCKET,
        DESCRIPTOR_EVENTS,  // an eventfd, a timerfd, inotify and the like
        DESCRIPTOR_ENDLESS, // /dev/zero, /dev/full and the random devices
        DESCRIPTOR_DEVICE,  // any other, such as a terminal
    } kind;
    bool is_nonblocking;
    bool keeps_messages; // a socket that is known to be no stream
    uint64_t position, size;
};

enum descriptor_kind descriptor_kind(pid_t tid, int fd);
// False if they are forbidden to pmp.
bool descriptors_are_visible(pid_t tid);
// `kind` is as /proc names it, such as "[eventpoll]".
bool descriptor_is_anonymous(pid_t tid, int fd, const char *kind);
struct descriptor descriptor_read(pid_t tid, int fd);
