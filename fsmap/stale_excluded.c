/* Takes out of an existing list what was excluded after it was made. */
#include "fsmap/exclusions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fsmap/comparison.h"

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct stale_entry *)left)->path,
		      ((const struct stale_entry *)right)->path);
}

static struct stale_entry *find_entry(const struct staleness *staleness, size_t n_sorted,
				      const char *path)
{
	const struct stale_entry key = { .path = (char *)path };

	return n_sorted > 0
		       ? bsearch(&key, staleness->entries, n_sorted, sizeof(key), compare_paths)
		       : NULL;
}

static void count_listed_bytes(struct staleness *staleness, const struct list *list)
{
	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];
		struct stale_entry *entry = find_entry(staleness, staleness->n_entries,
						       list_file_path(list, extent->file));

		if (entry && entry->cause == STALE_EXCLUDED && extent->kind == EXTENT_DATA)
			entry->listed_bytes += extent->length_bytes;
	}
}

int staleness_add_excluded(struct staleness *staleness, const struct exclusions *exclusions,
			   const struct list *list, struct profile *profile, struct fault *fault)
{
	size_t n_known = staleness->n_entries;

	for (size_t i = 0; i < profile->n_entries; i++) {
		const char *path = profile->entries[i].path;

		if (exclusions_cover(exclusions, path) && !find_entry(staleness, n_known, path) &&
		    staleness_add(staleness, path, STALE_EXCLUDED, NULL) < 0)
			return fault_from_errno(fault, -ENOMEM);
	}
	/* This cause comes first, since others may wait for the next rewrite. */
	for (size_t i = 0; i < n_known; i++) {
		struct stale_entry *entry = &staleness->entries[i];

		if (exclusions_cover(exclusions, entry->path)) {
			entry->cause = STALE_EXCLUDED;
			entry->listed_bytes = 0;
		}
	}
	exclusions_drop(exclusions, profile);
	if (exclusions->n_patterns == 0 || staleness->n_entries == 0)
		return 0;
	qsort(staleness->entries, staleness->n_entries, sizeof(*staleness->entries), compare_paths);
	count_listed_bytes(staleness, list);
	return 0;
}
