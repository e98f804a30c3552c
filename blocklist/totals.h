/* Totals of a list or of a replay, and the sentence that compares the two. */
#pragma once

#include "blocklist/list.h"

struct list_totals {
	uint64_t n_files;     /* regular ones */
	uint64_t n_looked_up; /* those of them that have no data to read */
	uint64_t data_bytes, metadata_bytes;
	uint64_t n_batches;
};

static inline uint64_t totals_files_read(struct list_totals totals)
{
	return totals.n_files - totals.n_looked_up;
}

struct list_totals totals_of_list(const struct list *list);

/* A new array with the listed data bytes of each file. NULL when out of memory. */
uint64_t *list_bytes_by_file(const struct list *list);

struct totals_text {
	char text[192];
};

/* As "520 of 527 files, 51.0 MiB for a list of 47.1 MiB", with the cause if more was read. */
struct totals_text totals_compare(struct list_totals read, struct list_totals listed,
				  bool has_stale_files);
