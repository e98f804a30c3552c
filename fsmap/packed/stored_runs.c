/* Collects and searches stored runs. */
#include "fsmap/packed/stored_runs.h"

#include "base/limits.h"

int stored_runs_add(struct stored_runs *runs, struct stored_run run)
{
	if (runs->n >= MAX_EXTENTS)
		return -E2BIG;
	if (ARRAY_RESERVE(runs->items, runs->capacity, runs->n + 1) < 0)
		return -ENOMEM;
	runs->items[runs->n++] = run;
	return 0;
}

size_t stored_run_at(const void *items, size_t n_items, size_t item_bytes, uint64_t offset_bytes)
{
	size_t low = 0;

	for (size_t high = n_items; high - low > 1;) {
		size_t middle = low + (high - low) / 2;
		const struct stored_run *run =
			(const void *)((const char *)items + middle * item_bytes);

		if (run->offset_bytes <= offset_bytes)
			low = middle;
		else
			high = middle;
	}
	return low;
}
