// The pipes and files that other processes have open, from /proc. None of them is opened.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/hang/gather/process_list.h"

struct open_file {
    pid_t pid;
    int fd;
    char *link; // a path, or like "pipe:[41]"
};

// All zeros is a list that has not been read.
struct open_files {
    VEC(struct open_file) rows;
    struct int_map owner_by_socket; // by inode: the last process that has it, mostly a child
    bool is_read;
    bool has_forbidden; // some process's could not be read
    bool is_cut_short;  // there were too many
};

// Reads those of all the processes, unless that has been done already.
void open_files_read(struct open_files *files, struct process_list *processes);
void open_files_deinit(struct open_files *files);

enum { LINK_SIZE = 4096 };
// Where a descriptor leads; "" if it is not open.
void fd_read_link(pid_t tid, int fd, char link[LINK_SIZE]);

struct fd_info {
    bool is_open;   // and not just as a path
    int access;     // O_RDONLY, O_WRONLY or O_RDWR
    uint64_t inode; // 0 before Linux 5.14
    uint64_t position;
};

struct fd_info fd_read_info(pid_t tid, int fd);
