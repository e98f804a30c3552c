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

	/* Only in an image. */
	const struct backend *backend;
	struct region region;
	struct packed *packed; /* for erofs and squashfs */
	int partition_number;  /* 0 unless the image is a whole disk */
};

struct fsmap {
	const struct backend *backend;
	int root_fd;		/* -1 for an image */
	struct mounts mounts;	/* none for an image or a source tree */
	struct volume *volumes; /* the root's first; one for each mount, if there are any */
	size_t n_volumes;
	int image_fd;			   /* -1 for a folder */
	struct table grafts;		   /* of an image: see fsmap/image/grafts.h */
	bool is_deployment;		   /* of OSTree, and not the booted one */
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

/* True if a file system is mounted there, or in an image will be. */
bool fsmap_has_mount(const struct fsmap *map, const char *path);

/* The volume that gave the last -EUCLEAN or -EOPNOTSUPP, or NULL. */
const struct volume *fsmap_failed_volume(const struct fsmap *map);

static inline const char *volume_cause(const struct volume *volume)
{
	return volume->packed ? volume->packed->cause : volume->ext ? volume->ext->cause : NULL;
}

/* Opens for reading, with O_NOATIME if the user is allowed that. */
int open_quietly(int dir_fd, const char *path, int flags);
