/* Where the bytes of files are stored in a packed image, and how much room they take there. */
#pragma once

#include "base/util.h"

/* A piece of a file. */
struct stored_run {
	uint64_t offset_bytes, length_bytes;
	uint64_t physical_bytes; /* from the start of its file system */
	uint64_t stored_bytes;	 /* only of a unit */
	bool is_unit;		 /* is read and unpacked whole. Other files may share it */
};

/* All zeroes is an empty one. A file's runs ascend, and its holes have none. */
struct stored_runs {
	struct stored_run *items;
	size_t n, capacity;
};

int stored_runs_add(struct stored_runs *runs, struct stored_run run);

/* Searches items that each begin with a run. Returns the last that begins by the offset, or 0. */
size_t stored_run_at(const void *items, size_t n_items, size_t item_bytes, uint64_t offset_bytes);
