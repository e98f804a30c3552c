/* The mounted file systems, and which of them are worth prefetching. */
#pragma once

#include <sys/types.h>

#include "blocklist/list.h"

struct mount_info {
	char *mount_point; /* as seen from the root that was asked for */
	char *device_path; /* NULL if no block device is beneath it */
	char type[FS_TYPE_BYTES];
	dev_t device; /* as mountinfo gives it, which is how trace events name the file system */
	bool read_only;
	/* On a block device, and the root or else neither removable nor under /media or /mnt. */
	bool local_disk;
	bool encrypted;			    /* dm-crypt lies anywhere beneath it */
	char *lower_folders, *upper_folder; /* of an overlay, as its options name them; or NULL */
};

/* The root comes first. A mount that a later one hides is left out. */
struct mounts {
	struct mount_info *items;
	size_t n_items, capacity;
};

/* root is a mount point: -EINVAL if it is not. */
int mounts_load(const char *root, struct mounts *ret);
void mounts_done(struct mounts *mounts);

/* The mount that holds an absolute path, by its spelling alone. Never NULL. */
const struct mount_info *mounts_find(const struct mounts *mounts, const char *path);

bool mounts_hold_device(const struct mounts *mounts, dev_t device);

/* For a block device of this machine. */
bool device_is_encrypted(dev_t device);
