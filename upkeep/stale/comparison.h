/* What the parts of fsmap_find_stale() share. */
#pragma once

#include "fsmap/mapper.h"
#include "upkeep/stale/stale.h"

struct file_summary {
	uint64_t data_bytes;
	uint64_t places;   /* a sum that changes if any byte moves, however the extents are cut */
	uint64_t offsets;  /* likewise, if other bytes of the file are listed */
	bool is_unreached; /* it is still there, but no entry leads to it */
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
	enum list_readers readers;
	const struct fsmap_listener *listener; /* hears of renames; may be NULL */
	struct placement *placements;
	struct mapping old, new;
	struct build scratch;  /* for looking at paths that are in neither list */
	struct table versions; /* pools of unlisted names, by their shape */
	struct table folders_read, emptiness;
	struct profile mended;
	struct staleness staleness;
	/* Changes that follow from another one, as a rule. They are reported if none other is. */
	struct staleness indirect;
};

/* stale.c */

void comparison_done(struct comparison *comparison);
int mapping_index(struct mapping *mapping, const struct list *list);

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

/* Adds an entry that is gone under its new name. -ENOENT if it has none. */
int mend_rename(struct comparison *comparison, const struct profile_entry *entry,
		struct node **ret);

/* Adds entries for each kernel that has none, if its folder is newer than the given time. */
int mend_new_kernels(struct comparison *comparison, int64_t known_until_s);

/* census.c */

/* Adds to the counts of expected and found files, once the profile is mended. */
void count_files(struct comparison *comparison);

/* successors.c. A node belongs to the scratch build. */

/* Sets the successor of each listed file that a changed link has left for a newer version. */
int follow_changed_links(struct comparison *comparison);

/* A path that is gone, with other version numbers in it. -ENOENT if there is none. */
int find_successor(struct comparison *comparison, const char *path, struct node **ret);

/* A kernel module's path in another folder, however it is compressed there. */
int find_module(struct comparison *comparison, const char *folder, const char *path_within,
		struct node **ret);
void successors_done(struct comparison *comparison);
