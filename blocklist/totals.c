#include "blocklist/totals.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct amount amount_of_list(const struct list *list)
{
	AUTO_FREE bool *counted = calloc(list->n_files + 1, sizeof(*counted));
	struct amount amount = { 0 };

	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];

		amount.n_bytes += extent->length_bytes;
		if (counted && extent->kind == EXTENT_DATA)
			amount.n_files += !TAKE(counted[extent->file], true);
	}
	return amount;
}

struct amount_text amount_compare(struct amount read, struct amount listed, bool files_changed)
{
	const char *cause = files_changed ? " (short gaps and changed files add to it)"
					  : " (short gaps are read too)";
	char read_size[SIZE_TEXT_BYTES], listed_size[SIZE_TEXT_BYTES];
	struct amount_text result;

	format_size(read_size, read.n_bytes);
	format_size(listed_size, listed.n_bytes);
	snprintf(result.text, sizeof(result.text), "%llu of %llu files, %s for a list of %s%s",
		 (unsigned long long)read.n_files, (unsigned long long)listed.n_files, read_size,
		 listed_size,
		 read.n_bytes > listed.n_bytes && strcmp(read_size, listed_size) != 0 ? cause : "");
	return result;
}

struct list_totals totals_of_list(const struct list *list)
{
	struct list_totals totals = { .n_batches = list_n_batches(list) };

	for (size_t i = 0; i < list->n_files; i++)
		totals.n_files += list->files[i].type == FILE_REGULAR;
	for (size_t i = 0; i < list->n_extents; i++) {
		if (list->extents[i].kind == EXTENT_DATA)
			totals.data_bytes += list->extents[i].length_bytes;
		else
			totals.metadata_bytes += list->extents[i].length_bytes;
	}
	totals.n_looked_up = totals.n_files - MIN(amount_of_list(list).n_files, totals.n_files);
	return totals;
}
