/* A list that is being checked against its system, and perhaps replaced. */
#pragma once

#include "base/atomic_file.h"
#include "cli/lists.h"
#include "fsmap/exclusions.h"
#include "upkeep/stale/stale.h"

struct mending {
	struct chosen_list chosen;
	struct file_place place; /* where the list lay when it was loaded */
	int place_error;
	const char *source; /* the root or image */
	struct fsmap *map;
	struct profile profile; /* mended */
	struct staleness staleness;
	struct exclusions exclusions;
	struct list_totals totals; /* of the new list, once it is saved */
};

#define NO_MENDING ((struct mending){ .chosen = NO_CHOSEN_LIST, .place = NO_FILE_PLACE })

void mending_done(struct mending *mending);

/* Both report their own failure. A list is saved only if it was loaded with LOAD_LOCKED. */
int mending_begin(struct mending *mending, const struct options *options, enum list_lock lock);
int mending_save(struct mending *mending);

/* Such a list belongs to its package, so the mended one becomes the machine's own. */
bool chosen_is_vendors(const struct chosen_list *chosen);

/* Of the file data that is listed. */
uint64_t staleness_bytes(const struct staleness *staleness);
