// Opens files whose names or content a target controls.
//
// Only regular files are ever opened: never a FIFO, which would block, nor a device. Each function
// returns a read-only descriptor, or -1 with errno set.
#pragma once

// Resolves `path` as the kernel would, following /proc's links too.
int safe_open(int dir_fd, const char *path);

// Resolves `path` as if `root_fd` were "/": no link and no ".." leads out of it.
int safe_open_in_root(int root_fd, const char *path);
// The same for a directory; gives an O_PATH descriptor.
int safe_open_dir_in_root(int root_fd, const char *path);
