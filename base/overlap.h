/* Decides which of several overlapping spans each byte belongs to. */
#pragma once

#include "base/util.h"

struct span {
	uint64_t start, end;
	uint32_t rank; /* the lowest wins */
};

/*
 * Calls back, in ascending order, for each longest run of bytes that one rank wins. Stops at the
 * first negative result and returns it. Uses the array as its work space. O(n log n).
 */
int overlap_resolve(struct span *spans, size_t n_spans,
		    int (*visit)(void *context, struct span run), void *context);
