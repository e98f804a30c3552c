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
	struct renames renames; /* has the old list and its profile, and gets the updated one */
	bool is_private;
	struct entry_result *results; /* of mapping each entry again */
	struct list_index remapped;
	struct file_summary *old_files, *new_files;
	struct table folder_is_empty; /* a cache, by path */
	struct staleness staleness;
	/* Entries that usually follow from another change. They count only if there is no other. */
	struct staleness indirect;
};

void comparison_done(struct comparison *comparison);

/* Sets old_files and new_files. The new list is unplanned, and its extents are merged here. */
int compare_lists(struct comparison *comparison, const struct list *old, struct list *new);

/* Whether a path lies on a file system of the old list that is not mounted now. */
bool is_on_absent_filesystem(const struct comparison *comparison, const char *path);
