/* What a root's /etc/fstab says will be mounted, before the boot has done so. */
#pragma once

#include "system/settings.h"

struct fstab_entry {
	char mount_point[SETTING_PATH_BYTES];
	char bound_folder[SETTING_PATH_BYTES]; /* "" unless it is a bind mount */
	bool read_only, in_initramfs;
};

/* The mount that will hold a folder. With no line for it, that is a writable root. */
struct fstab_entry fstab_find(const char *table, size_t n_bytes, const char *folder);
