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
	dev_t device;	    /* as in mountinfo and in trace events */
	uint64_t subvolume; /* on btrfs, whose subvolumes share a device */
	bool read_only;
	bool unreachable; /* it lies under a mount that is not entered, such as /run */
	bool has_sibling; /* another mount shows the same file system */
	/* On a fixed disk or the root's, and not under /media or /mnt. */
	bool local_disk;
	bool encrypted;	       /* dm-crypt lies anywhere beneath it */
	char *overlay_options; /* NULL unless it is an overlay */
	char *upper_folder;    /* of an overlay, or NULL */
};

/* The root comes first. A mount that a later one hides is left out. */
struct mounts {
	struct mount_info *items;
	size_t n_items, capacity;
	bool is_ostree; /* the root is a booted OSTree deployment, with its sysroot at /sysroot */
};

/* Gives the mounts at and under root. -EINVAL if root is no mount point. */
int mounts_load(const char *root, struct mounts *ret);
void mounts_done(struct mounts *mounts);

/* For tests. root is spelled as in the table, and devices_folder stands for /sys/dev/block. */
int mounts_load_from(const char *mountinfo_path, const char *devices_folder, const char *root,
		     struct mounts *ret);

/* Forgets the mounts at and under a folder other than the root. */
void mounts_drop_under(struct mounts *mounts, const char *folder);

/* The mount that holds an absolute path, by its spelling alone. Never NULL. */
const struct mount_info *mounts_find(const struct mounts *mounts, const char *path);

/* Whether two mounts show the same file system, as a bind mount and its source do. */
bool mounts_are_siblings(const struct mount_info *mount, const struct mount_info *other);

/* Whether a mount is prefetched: a local disk, any kind of root, or a bind mount of the root. */
bool mounts_is_for_boot(const struct mounts *mounts, const struct mount_info *mount);

/* Whether any mount point lies strictly beneath a folder. */
bool mounts_lie_beneath(const struct mounts *mounts, const char *folder);

/* Gives no layers unless the mount is an overlay. */
struct overlay_reader mount_read_layers(const struct mount_info *mount);

bool mounts_hold_device(const struct mounts *mounts, dev_t device);

/* Whether dm-crypt lies anywhere beneath a block device. */
bool device_is_encrypted(dev_t device);
