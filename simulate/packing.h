/* Turns the reads of a list's files into the reads that a packed image needs for them. */
#pragma once

#include "base/table.h"
#include "fsmap/packed/stored_files.h"

/* For one start. Set the first three fields. */
struct packing {
	const struct stored_files *stored;
	const struct list *list;
	const uint64_t *filesystem_starts; /* on the model's disk */
	struct table read_units;
};

void packing_done(struct packing *packing);

/* Calls back for each read that the extent needs. A unit that was read before needs none. */
int packing_translate(struct packing *packing, const struct list_extent *extent,
		      int (*read)(void *context, const struct list_extent *read), void *context);

/* Where the extent begins in its file system. Its file must have been found. */
uint64_t packing_address(const struct stored_files *stored, const struct list_extent *extent);
