/* Sorts and merges ranges of bytes. */
#include "base/range.h"

#include <stdlib.h>

int compare_range_starts(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

size_t ranges_merge(struct byte_range *ranges, size_t n, uint64_t gap_bytes)
{
	size_t last = 0;

	if (n == 0)
		return 0;
	qsort(ranges, n, sizeof(*ranges), compare_range_starts);
	for (size_t i = 1; i < n; i++)
		if (ranges[i].start > ranges[last].end + gap_bytes)
			ranges[++last] = ranges[i];
		else
			ranges[last].end = MAX(ranges[last].end, ranges[i].end);
	return last + 1;
}
