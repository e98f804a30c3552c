/* Opens paths inside a root folder: neither ".." nor an absolute symlink leads out of it. */
#pragma once

#include "base/util.h"

/* Both return a descriptor or a negative errno. The second refuses every symlink. */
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
