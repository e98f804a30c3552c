/* Gives a list the addresses and the sizes that its data has in an erofs or squashfs image. */
#include "simulate/packing.h"

void packing_done(struct packing *packing)
{
	table_done(&packing->read_units);
}

/* Returns the index of the run that holds the extent's start, or of one next to that hole. */
static size_t first_run_of(const struct stored_files *stored, const struct list_extent *extent)
{
	size_t first = stored->first_run[extent->file];

	if (first == stored->first_run[extent->file + 1])
		return first;
	return first + stored_run_at(stored->runs.items + first,
				     stored->first_run[extent->file + 1] - first,
				     sizeof(struct stored_run), extent->offset_bytes);
}

/* Sets the place and the length of what the extent needs of a run. The length may be 0. */
static int find_need(struct packing *packing, const struct stored_run *run,
		     const struct list_extent *extent, struct list_extent *ret)
{
	uint64_t start = MAX(run->offset_bytes, extent->offset_bytes);
	uint64_t end = MIN(run->offset_bytes + run->length_bytes,
			   extent->offset_bytes + extent->length_bytes);

	*ret = *extent;
	ret->physical_bytes =
		packing->filesystem_starts[list_extent_filesystem(packing->list, extent)] +
		run->physical_bytes;
	ret->length_bytes = end - MIN(start, end);
	if (!run->is_unit)
		ret->physical_bytes += start - run->offset_bytes;
	if (!run->is_unit || ret->length_bytes == 0)
		return 0;
	ret->length_bytes = table_find(&packing->read_units, &ret->physical_bytes, sizeof(uint64_t))
				    ? 0
				    : run->stored_bytes;
	return table_add_key(&packing->read_units, &ret->physical_bytes, sizeof(uint64_t));
}

int packing_translate(struct packing *packing, const struct list_extent *extent,
		      int (*read)(void *context, const struct list_extent *read), void *context)
{
	const struct stored_files *stored = packing->stored;
	struct list_extent joined = { 0 }, need;
	int r = 0;

	if (extent->kind != EXTENT_DATA || !stored->is_found[extent->file])
		return read(context, extent);
	for (size_t i = first_run_of(stored, extent);
	     r >= 0 && i < stored->first_run[extent->file + 1] &&
	     stored->runs.items[i].offset_bytes < extent->offset_bytes + extent->length_bytes;
	     i++) {
		r = find_need(packing, &stored->runs.items[i], extent, &need);
		if (r < 0 || need.length_bytes == 0)
			continue;
		if (joined.length_bytes > 0 &&
		    joined.physical_bytes + joined.length_bytes == need.physical_bytes) {
			joined.length_bytes += need.length_bytes;
			continue;
		}
		r = joined.length_bytes > 0 ? read(context, &joined) : 0;
		joined = need;
	}
	return r >= 0 && joined.length_bytes > 0 ? read(context, &joined) : r;
}

uint64_t packing_address(const struct stored_files *stored, const struct list_extent *extent)
{
	size_t index = first_run_of(stored, extent);
	const struct stored_run *run;

	if (index == stored->first_run[extent->file + 1])
		return 0;
	run = &stored->runs.items[index];
	if (run->is_unit || extent->offset_bytes < run->offset_bytes)
		return run->physical_bytes;
	return run->physical_bytes + (extent->offset_bytes - run->offset_bytes);
}
