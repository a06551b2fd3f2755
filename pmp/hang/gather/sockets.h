// Sockets' addresses, from the tables of a thread's own network namespace.
#pragma once

#include "pmp/hang/snapshot.h"

// Each namespace is read when it is first asked about. All zeros is an empty table.
struct socket_table {
    VEC(struct wait_file) rows;
    struct strings addresses; // for the rows
    struct int_map row_by_inode, is_namespace_read;
    struct int_map row_by_ends; // of TCP, with its namespace
    VEC(uint64_t) namespaces;   // row for row
};

void socket_table_deinit(struct socket_table *table);

// Sets the type and the addresses of a file that has its inode, if it is a TCP, UDP or Unix socket.
void socket_table_describe(struct socket_table *table, struct snapshot *snapshot, pid_t tid,
                           struct wait_file *file);
// For a TCP socket that has been described: sets what the other end has left unread, if that is in
// the same namespace. Returns that end's inode, or its listener's until it is accepted; or 0.
uint64_t socket_table_find_peer(const struct socket_table *table, struct wait_file *file);
