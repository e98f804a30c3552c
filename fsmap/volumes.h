/* An open root or image, and the file systems in it. */
#pragma once

#include "fsmap/aliases.h"
#include "fsmap/ext/ext.h"
#include "fsmap/fsmap.h"
#include "fsmap/packed/packed.h"

/* One file system. */
struct volume {
	const char *mount_point; /* NULL until the volume is opened */
	struct list_filesystem identity;
	struct ext *ext; /* NULL unless it is ext and its device can be read */
};

struct fsmap {
	const struct backend *backend;
	int root_fd;		/* -1 for an image */
	struct mounts mounts;	/* none for an image or a source tree */
	struct volume *volumes; /* the root's first; one for each mount, if there are any */
	size_t n_volumes;
	struct region image;		   /* owns its descriptor, which is -1 for a folder */
	struct packed *packed;		   /* for an erofs or squashfs image */
	int partition_number;		   /* for a whole disk */
	bool ima_checks_opens;		   /* files are then not opened, and get no addresses */
	bool enters_all_mounts;		   /* for reading files, not for mapping them */
	struct protected_files *protected; /* may be NULL */
	struct table excluded;		   /* borrowed patterns, whose paths are never resolved */
};

static inline bool fsmap_is_image(const struct fsmap *map)
{
	return map->root_fd < 0;
}

/* The caller sets the backend. NULL when out of memory. */
struct fsmap *fsmap_new(size_t n_volumes);

/* Returns a mount's volume, and opens its device on first use. */
struct volume *fsmap_volume(struct fsmap *map, const struct mount_info *mount);

/* Opens for reading, with O_NOATIME if the user is allowed that. */
int open_quietly(int dir_fd, const char *path, int flags);
