/* Follows paths across bind mounts without the mount table, which the root switch makes useless. */
#pragma once

#include "base/util.h"

/* Opens a path beneath a folder. Follows no symlink, and only bind mounts of the same device. */
int binds_open(int folder_fd, const char *path, int flags);

/* True if a path, existing or not, is behind a mount other than a folder bound on itself. */
bool binds_path_is_elsewhere(int root_fd, const char *path);
