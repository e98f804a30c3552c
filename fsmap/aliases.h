/*
 * Finds the other paths that bind mounts give to a file. A file is listed by its direct path: the
 * one through the root's mount, or else through the mount that shows most of its file system. That
 * path works both before and after the boot makes the bind mount. Under OSTree /var comes next
 * after the root, since its path is the same on every system.
 */
#pragma once

#include "base/table.h"
#include "fsmap/mounts.h"

/* False if the path is direct already. */
bool alias_find_direct(const struct mounts *mounts, const char *path, char ret[MAX_PATH_BYTES + 1]);

/* Whether the pattern covers a direct path, or any path that a bind mount gives the same file. */
bool alias_is_under(const struct mounts *mounts, const char *path, const char *pattern);
bool alias_is_under_any(const struct mounts *mounts, const char *path,
			const struct table *patterns);

/* For a folder that is bind-mounted on itself, the mount around it. Otherwise the given mount. */
const struct mount_info *alias_skip_self_binds(const struct mounts *mounts,
					       const struct mount_info *mount);
