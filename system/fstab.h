/* What a root's /etc/fstab says will be mounted, before the boot has done so. */
#pragma once

#include "base/util.h"
#include "system/paths.h"

struct fstab_entry {
	char mount_point[SETTING_PATH_BYTES];
	char bound_folder[SETTING_PATH_BYTES]; /* "" unless it is a bind mount */
	bool read_only, in_initramfs;
};

/* The mount that will hold a folder: a writable root if no line matches. */
struct fstab_entry fstab_find(const char *table, size_t n_bytes, const char *folder);
struct fstab_entry fstab_find_in_root(int root_fd, const char *folder);

/* If the folder is behind a bind mount that the initramfs lacks, gives the bind's source. */
void fstab_follow_bind(int root_fd, char folder[SETTING_PATH_BYTES]);
