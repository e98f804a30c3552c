/* mounts_load() from files other than the running kernel's. */
#pragma once

#include "fsmap/mounts.h"

/* root is spelled as in the table. devices_folder stands for /sys/dev/block. */
int mounts_load_from(const char *mountinfo_path, const char *devices_folder, const char *root,
		     struct mounts *ret);
