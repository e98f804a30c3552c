/* The walk over one mounted file system that finds the paths a boot used. */
#pragma once

#include <sys/stat.h>
#include <time.h>

#include "fsmap/aliases.h"
#include "fsmap/exclusions.h"
#include "fsmap/fsmap.h"
#include "fsmap/mounts.h"
#include "record/layers.h"
#include "record/record.h"

enum walk_guide {
	/* Follows the names that are in the kernel's dentry cache: exactly those looked up. */
	FOLLOW_CACHED_NAMES,
	/* For names that memory pressure or a remount has evicted: follows the traced metadata. */
	FOLLOW_TRACED_BLOCKS,
	/* Where that is not traced: looks one level past the cached names, which it adds to. */
	SEARCH_NEARBY,
};

struct walk {
	struct page_log *log;
	struct profile *profile;
	struct watched_names *watched; /* NULL in a recording */
	struct fsmap *map;
	const struct exclusions *exclusions;
	const char *state_folder;
	struct timespec start_time; /* of the boot or the command */
	const struct mounts *mounts;
	struct layers layers;
	bool may_open_files;
	struct profile copied; /* the files that a backup may have read; see bulk.h */

	const struct mount_info *mount;
	uint64_t device;			 /* the mount's, as trace events give it */
	const struct traced_inode *device_pages; /* its block device's cache; NULL if not traced */
	struct table explained_pages;		 /* of its inode tables */
	enum walk_guide guide;
	size_t n_names_left;
	size_t n_new_folders; /* entered by a search */
	char path[MAX_PATH_BYTES + 1];
};

enum listing {
	LIST_ALL,
	LIST_FOLDERS, /* the files here are others at the next boot */
	LIST_NOTHING, /* walked only so that its files do not count as lost */
};

/* What the walk has found out about the inode at walk->path. */
struct walk_node {
	struct statx status;
	struct traced_inode *traced;
	enum listing listing;
	unsigned depth;
	bool left_no_mark; /* in the dentry cache, so no later boot will show that it is used */
};

/* A bind mount may bring the folder from elsewhere, and the walk meets its files there. */
static inline bool walk_is_in_folder(const struct walk *walk, const char *folder)
{
	char direct[MAX_PATH_BYTES + 1];

	return path_is_under(walk->path, folder) ||
	       (walk->mount->has_sibling && alias_find_direct(walk->mounts, folder, direct) &&
		path_is_under(walk->path, direct));
}

/* Adds to the profile, and marks the inodes that it meets as named. */
int walk_mount(struct walk *walk, enum walk_guide guide);

/* Names the replayed files that have left the dentry cache: no traced block leads to them. */
int walk_replayed_files(struct walk *walk);
