/* Maps a profile without planning the result, for comparing it with an older list. */
#pragma once

#include "fsmap/fsmap.h"

/* The result of mapping one entry of a profile. */
struct entry_result {
	int error;
	uint32_t file; /* its index in the list */
};

/* Leaves the extents unmerged and unordered. results has room for each entry. */
int build_unplanned(struct fsmap *map, const struct profile *profile,
		    const struct fsmap_listener *listener, struct entry_result *results,
		    struct list *ret, struct fault *fault);
