/* Opens paths inside a root, which no ".." or symlink can leave, and detects mounts on the way. */
#pragma once

#include "base/util.h"

/*
 * Both return a descriptor or a negative errno. The second refuses every symlink. In the folder of
 * an OSTree deployment, the first lets /sysroot/ostree lead where it will once that is booted.
 */
int in_root_open(int root_fd, const char *path, int flags);
int in_root_open_no_links(int root_fd, const char *path, int flags);

/* Opens the path, or else its nearest parent that exists, with O_PATH. */
int in_root_open_nearest(int root_fd, const char *path);

/* flags is O_NOFOLLOW to count a dangling symlink, or 0. */
bool in_root_exists(int root_fd, const char *path, int flags);

/* Opens a file for reading. A FIFO in its place does not block, and so cannot hang a boot. */
int in_root_open_file(int root_fd, const char *path);

/* Returns a file's text for the caller to free, or NULL. */
char *in_root_read_text(int root_fd, const char *path, size_t max_bytes);

/* True if a name in a folder, or its "..", leads to another mount. */
bool crosses_mount(int folder_fd, const char *name);

/* Opens a path beneath a folder. Follows no symlink, and only bind mounts of the same device. */
int in_root_open_on_device(int folder_fd, const char *path, int flags);

/* True if a path, existing or not, is behind a mount other than a folder bound on itself. */
bool in_root_is_elsewhere(int root_fd, const char *path);
