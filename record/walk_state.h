/* The state of the walk that finds paths for traced inodes. */
#pragma once

#include <sys/stat.h>

#include "fsmap/aliases.h"
#include "fsmap/exclusions.h"
#include "record/layers.h"
#include "record/traced_metadata.h"
#include "system/root.h"

/* The extra results of naming a watched boot. */
struct watched_names {
	const struct list *replayed; /* may be NULL */
	struct profile used;	     /* the paths and pages that the boot used, whoever read them */
	struct profile read; /* for each file one range, as long as all that the boot read of it */
};

enum walk_guide {
	/* Follows the names in the kernel's dentry cache, which are those that were looked up. */
	FOLLOW_CACHED_NAMES,
	/* Finds names that memory pressure or a remount has evicted, by the traced metadata. */
	FOLLOW_TRACED_BLOCKS,
	/* Where no metadata is traced: looks one level past the cached names, and so caches it. */
	SEARCH_NEARBY,
};

struct walk {
	const char *root; /* the prefix of every path that is opened; "" on the running system */
	bool (*is_cached)(int folder_fd, const char *name);
	const struct mounts *mounts;
	struct fsmap *map;
	const struct exclusions *exclusions;
	const char *state_folder;
	struct timespec start_time; /* of the boot or the command */
	bool may_open_files;
	struct page_log *log;
	struct profile *profile;
	struct watched_names *watched; /* NULL in a recording */

	/* The walk sets the rest itself. */
	struct layers layers;
	struct profile backed_up; /* the files that a backup may have read; see bulk.h */
	const struct mount_info *mount;
	uint64_t device; /* the mount's, as trace events give it */
	struct traced_metadata metadata;
	enum walk_guide guide;
	size_t n_names_left;
	size_t n_new_folders; /* entered by a search */
	char path[MAX_PATH_BYTES + 1];
};

enum listing {
	LIST_ALL,
	LIST_FOLDERS, /* only folders: the next boot will use other files here */
	LIST_NOTHING, /* walked only so that its files do not count as unnamed */
};

/* What is known of the inode at walk->path. */
struct walk_node {
	struct statx status;
	struct traced_inode *traced;
	enum listing listing;
	unsigned depth;
	bool uncached; /* not in the dentry cache, so no later boot will show that it is used */
};

/* The path by which a file can be opened. It lasts until the end of the enclosing block. */
#define REAL_PATH(walk, path) PATH_OF("%s%s", (walk)->root, path)

/* Whether walk->path is in any of the folders, which end in NULL, or in their bind sources. */
static inline bool walk_is_in(const struct walk *walk, const char *const *folders)
{
	for (char direct[MAX_PATH_BYTES + 1]; *folders; folders++)
		if (path_is_under(walk->path, *folders) ||
		    (walk->mount->has_sibling &&
		     alias_find_direct(walk->mounts, *folders, direct) &&
		     path_is_under(walk->path, direct)))
			return true;
	return false;
}

/* Overlay layers and btrfs subvolumes can give several files the same inode number. */
static inline bool walk_inodes_repeat(const struct walk *walk)
{
	return walk->mount->overlay_options || strcmp(walk->mount->type, "btrfs") == 0;
}
