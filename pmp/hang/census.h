// Every process that pmp may see, its open files, and the sockets of a network namespace.
// Each is read from /proc once, when first asked for. No file of another process is opened.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/proc/procfs.h"

struct census_process {
    pid_t pid, parent;
    bool has_not_execed;
};

struct census_file {
    pid_t pid;
    int fd;
    char *link; // a path, or like "pipe:[41]"
};

struct census {
    VEC(struct census_process) processes;
    VEC(struct census_file) files; // pipes, and whatever has a path
    bool has_processes, has_files;
    bool misses_files; // some process was forbidden, or there were too many
    struct int_map socket_by_inode, has_read_network;
    VEC(char *) sockets;
};

void census_destroy(struct census *census);
void census_take_processes(struct census *census);
void census_take_files(struct census *census);
// Like "TCP 127.0.0.1:5432 -> 127.0.0.1:40112"; or NULL.
const char *census_socket(struct census *census, pid_t tid, uint64_t inode);

enum { LINK_SIZE = 4096 };
// Where a descriptor leads; "" if it is not open.
void fd_read_link(pid_t tid, int fd, char link[LINK_SIZE]);
