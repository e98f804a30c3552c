/* What the parts of fsmap_find_stale() share. */
#pragma once

#include "fsmap/mapper.h"
#include "fsmap/stale.h"

struct file_summary {
	uint64_t data_bytes;
	uint64_t places; /* a sum that changes if any byte moves, however the extents are cut */
	enum stale_cause cause;
	const char *successor;
};

struct mapping {
	const struct list *list;
	struct table indexes; /* of its files, by path */
	struct file_summary *summaries;
};

struct comparison {
	const struct profile *profile;
	bool learns;
	struct placement *placements;
	struct mapping old, new;
	struct build scratch;  /* for looking at paths that are in neither list */
	struct table versions; /* pools of unlisted names, by their shape */
	struct table folders_read, emptiness;
	struct profile mended;
	struct staleness staleness;
};

/* stale.c */

/* The file's index, or -ENOENT. */
int mapping_find(const struct mapping *mapping, const char *path);

bool is_on_absent_filesystem(const struct comparison *comparison, const char *path);
int staleness_add(struct staleness *staleness, const char *path, enum stale_cause cause,
		  const struct file_summary *summary);

static inline bool error_means_gone(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -ELOOP;
}

/* mend.c */

int mend_profile(struct comparison *comparison);

/* successors.c. A node belongs to the scratch build. */

/* Sets the successor of each listed file that a changed link has left for a newer version. */
int follow_changed_links(struct comparison *comparison);

/* A path that is gone, with other version numbers in it. -ENOENT if there is none. */
int find_successor(struct comparison *comparison, const char *path, struct node **ret);

/* A kernel module's path in another folder, however it is compressed there. */
int find_module(struct comparison *comparison, const char *folder, const char *path_within,
		struct node **ret);
void successors_done(struct comparison *comparison);
