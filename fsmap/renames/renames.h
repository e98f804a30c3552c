/* Carries a profile's entries over to the files that an update has put in their place. */
#pragma once

#include "fsmap/resolve.h"

/* A list, with its files by path. */
struct list_index {
	const struct list *list;
	struct table by_path;
};

int list_index_init(struct list_index *index, const struct list *list);

/* The file's number in the list, or -ENOENT. */
int list_index_find(const struct list_index *index, const char *path);

/* The caller goes through the profile, and builds the updated one. Nodes belong to scratch. */
struct renames {
	struct build scratch;
	const struct profile *profile;
	struct list_index old; /* what the profile was last mapped to; the caller sets it up */
	const struct fsmap_listener *listener; /* may be NULL */
	bool learns; /* learning will replace each guess, so none is widened twice */

	struct profile updated;
	struct table new_kernels; /* keys: the module folders that were given entries */

	struct table versions;	   /* candidates: unlisted paths, by name without version */
	struct table folders_read; /* keys: the folders whose names are in versions */
	struct table unlinked; /* candidates: listed files that no link leads to, by their stem */
	bool has_unlinked;
};

#define RENAMES_OF(map, old_profile)                                                               \
	((struct renames){ .scratch = BUILD_OF(map), .profile = (old_profile) })
void renames_done(struct renames *renames);

/* Adds an entry under a path, with its ranges widened into a guess for the file's new contents. */
int renames_add_guess(struct renames *renames, const struct profile_entry *entry, const char *path,
		      uint64_t new_size_bytes);

/* Adds an entry under its successor's path, and tells the listener. */
int renames_add_successor(struct renames *renames, const struct profile_entry *entry,
			  const struct node *successor);

/* successors.c */

/* Adds an entry that is gone under its successor's path. *ret is NULL if it has no successor. */
int renames_follow_gone(struct renames *renames, const struct profile_entry *entry,
			struct node **ret);

struct replaced_target {
	size_t file; /* in the old list */
	const char *successor;
	bool is_named_like_link; /* as libz.so.1.2 is like libz.so.1 */
};

/* Returns 1 if a symlink of the old list now leads to another version of a listed file. */
int renames_find_replaced_target(struct renames *renames, size_t link, struct replaced_target *ret);

/* kernels.c */

/* The folder that holds a folder of modules for each kernel, or NULL. */
const struct node *renames_find_modules(struct renames *renames);

/* Adds entries for each kernel that has none, if its folder is newer than the given time. */
int renames_add_kernels(struct renames *renames, int64_t known_until_s);
