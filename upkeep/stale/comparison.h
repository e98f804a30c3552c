/* Compares a list with a fresh mapping of its profile, and gives each listed file a cause. */
#pragma once

#include "fsmap/renames/renames.h"
#include "upkeep/stale/stale.h"

struct file_summary {
	uint64_t data_bytes;
	uint64_t address_sum; /* changes if any byte moves, however the extents are cut */
	uint64_t offset_sum;  /* changes if other bytes of the file are listed */
	bool is_unreached;    /* the file is still there, but no entry leads to it */
	enum stale_cause cause;
	const char *successor;
};

struct comparison {
	/* The caller sets these. */
	const struct profile *profile;
	const struct list_index *old;
	struct build *scratch; /* for looking up paths that the new list lacks */

	struct list_index new;
	struct file_summary *old_files, *new_files;
	struct profile touched_folders;
	bool loses_metadata;
};

void comparison_done(struct comparison *comparison);

/* The new list comes from build_unplanned(). Its extents are merged on the way. */
int compare_lists(struct comparison *comparison, struct list *new);

/* Whether a path lies on a file system of the old list that is not mounted now. */
bool is_on_absent_filesystem(const struct comparison *comparison, const char *path);
