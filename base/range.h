/* Ranges of bytes: rounding and merging. */
#pragma once

#include "base/util.h"

struct byte_range {
	uint64_t start, end;
};

static inline uint64_t round_down(uint64_t bytes, uint64_t unit_bytes)
{
	return bytes - bytes % unit_bytes;
}

static inline uint64_t round_up(uint64_t bytes, uint64_t unit_bytes)
{
	return round_down(bytes + unit_bytes - 1, unit_bytes);
}

/* For qsort() of any struct whose first member is a uint64_t start. */
int compare_range_starts(const void *a, const void *b);

/* Sorts in place and joins ranges that are at most gap_bytes apart. Returns how many remain. */
size_t ranges_merge(struct byte_range *ranges, size_t n, uint64_t gap_bytes);
