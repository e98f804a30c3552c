/*
 * A bind mount gives files a second path. Each file is listed by its direct path: the one through
 * the root's mount, or else through the mount that shows most of its file system. That path leads
 * to the file before the boot has made the bind mount, and after.
 */
#pragma once

#include "fsmap/mounts.h"

/* False if the path is direct already. */
bool alias_find_direct(const struct mounts *mounts, const char *path, char ret[MAX_PATH_BYTES + 1]);

/* Whether pattern_covers() a direct path, itself or as a bind mount shows it. */
bool alias_is_under(const struct mounts *mounts, const char *path, const char *pattern);

/* The mount that a folder's bind on itself adds nothing to. For any other mount, that mount. */
const struct mount_info *alias_skip_self_binds(const struct mounts *mounts,
					       const struct mount_info *mount);
