/* Totals of a list or of a replay, and the sentence that compares the two. */
#pragma once

#include "blocklist/list.h"

struct list_totals {
	uint64_t n_files;     /* regular ones */
	uint64_t n_looked_up; /* those of them that have no data to read */
	uint64_t data_bytes, metadata_bytes;
	uint64_t n_batches;
};

struct list_totals totals_of_list(const struct list *list);

/* A new array with the listed data bytes of each file. NULL when out of memory. */
uint64_t *list_bytes_by_file(const struct list *list);

struct totals_text {
	char text[192];
};

/* As "520 of 527 files, 51.0 MiB for a list of 47.1 MiB", with the cause if more was read. */
struct totals_text totals_compare(struct list_totals read, struct list_totals listed,
				  bool has_stale_files);

/* The older form of the above, for the callers that have yet to change. */
struct amount {
	uint64_t n_files, n_bytes;
};

static inline struct amount amount_of_list(const struct list *list)
{
	struct list_totals all = totals_of_list(list);

	return (struct amount){ all.n_files - all.n_looked_up,
				all.data_bytes + all.metadata_bytes };
}

static inline struct totals_text amount_compare(struct amount read, struct amount listed,
						bool has_stale_files)
{
	return totals_compare(
		(struct list_totals){ .n_files = read.n_files, .data_bytes = read.n_bytes },
		(struct list_totals){ .n_files = listed.n_files, .data_bytes = listed.n_bytes },
		has_stale_files);
}
