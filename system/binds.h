/* Follows paths across bind mounts without the mount table, which the root switch makes useless. */
#pragma once

#include "base/util.h"

/* Opens a path beneath a folder, through no link, and through no mount but binds of its device. */
int binds_open(int folder_fd, const char *path, int flags);

/* Whether a path, which need not exist, lies behind a mount other than a folder's bind on itself.
 */
bool binds_path_is_elsewhere(int root_fd, const char *path);
