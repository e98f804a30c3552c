/* Counts the files and bytes of a list. */
#include "blocklist/totals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t *list_bytes_by_file(const struct list *list)
{
	uint64_t *n_bytes = calloc(list->n_files + 1, sizeof(*n_bytes));

	for (size_t i = 0; n_bytes && i < list->n_extents; i++)
		if (list->extents[i].kind == EXTENT_DATA)
			n_bytes[list->extents[i].file] += list->extents[i].length_bytes;
	return n_bytes;
}

struct list_totals totals_of_list(const struct list *list)
{
	AUTO_FREE uint64_t *file_bytes = list_bytes_by_file(list);
	struct list_totals totals = { .n_batches = list_n_batches(list) };

	for (size_t i = 0; i < list->n_files; i++) {
		if (list->files[i].type != FILE_REGULAR)
			continue;
		totals.n_files++;
		totals.n_looked_up += !file_bytes || file_bytes[i] == 0;
	}
	for (size_t i = 0; i < list->n_extents; i++) {
		if (list->extents[i].kind == EXTENT_DATA)
			totals.data_bytes += list->extents[i].length_bytes;
		else
			totals.metadata_bytes += list->extents[i].length_bytes;
	}
	return totals;
}

struct totals_text totals_compare(struct list_totals read, struct list_totals listed,
				  bool has_stale_files)
{
	const char *cause = has_stale_files ? " (short gaps and stale files add to it)"
					    : " (short gaps are read too)";
	uint64_t read_bytes = read.data_bytes + read.metadata_bytes;
	uint64_t listed_bytes = listed.data_bytes + listed.metadata_bytes;
	const char *read_size = SIZE_TEXT(read_bytes), *listed_size = SIZE_TEXT(listed_bytes);
	struct totals_text result;

	snprintf(result.text, sizeof(result.text), "%llu of %llu files, %s for a list of %s%s",
		 (unsigned long long)totals_files_read(read),
		 (unsigned long long)totals_files_read(listed), read_size, listed_size,
		 read_bytes > listed_bytes && strcmp(read_size, listed_size) != 0 ? cause : "");
	return result;
}
