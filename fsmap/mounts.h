/* The mounted file systems, and which of them are worth prefetching. */
#pragma once

#include <sys/types.h>

#include "blocklist/list.h"
#include "system/overlay.h"

struct mount_info {
	char *mount_point; /* as seen from the root that was asked for */
	char *inner_path;  /* what it shows of its file system: "/" unless it is a bind mount */
	char *device_path; /* NULL if no block device is beneath it */
	char type[FS_TYPE_BYTES];
	dev_t device; /* as mountinfo gives it, which is how trace events name the file system */
	uint64_t subvolume; /* on btrfs, whose subvolumes share a device */
	bool read_only;
	bool walled_off;  /* the way to it leads through a mount that is not entered, as /run is */
	bool has_sibling; /* another mount shows the same file system */
	/* On a block device, and the root or else neither removable nor under /media or /mnt. */
	bool local_disk;
	bool encrypted;	       /* dm-crypt lies anywhere beneath it */
	char *overlay_options; /* NULL unless it is an overlay */
	char *upper_folder;    /* of an overlay, or NULL */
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

/* Whether two mounts show the same file system, as a bind mount and its source do. */
bool mounts_are_siblings(const struct mount_info *mount, const struct mount_info *other);

/* A local disk, the root of whatever kind, or a bind mount of that root. */
bool mounts_is_for_boot(const struct mounts *mounts, const struct mount_info *mount);

/* Whether any mount point lies strictly beneath a folder. */
bool mounts_lie_beneath(const struct mounts *mounts, const char *folder);

/* For an overlay. */
struct overlay_reader mount_read_layers(const struct mount_info *mount);

bool mounts_hold_device(const struct mounts *mounts, dev_t device);

/* For a block device of this machine. */
bool device_is_encrypted(dev_t device);
