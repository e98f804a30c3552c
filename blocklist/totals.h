/* How much a list holds and how much a replay read, in the same words for the log and status. */
#pragma once

#include "blocklist/list.h"

struct list_totals {
	uint64_t n_files;     /* regular ones */
	uint64_t n_looked_up; /* those of them that have no data to read */
	uint64_t data_bytes, metadata_bytes;
	uint64_t n_batches;
};

struct list_totals totals_of_list(const struct list *list);

struct amount {
	uint64_t n_files; /* with data to read */
	uint64_t n_bytes; /* data and metadata together */
};

struct amount amount_of_list(const struct list *list);

struct amount_text {
	char text[192];
};

/* As "520 of 527 files, 51.0 MiB for a list of 47.1 MiB", and why that can be more. */
struct amount_text amount_compare(struct amount read, struct amount listed, bool files_changed);
