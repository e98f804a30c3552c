/* Keeps the sorted set of stale entries, and adds to it what the exclude settings cover. */
#include "upkeep/stale/stale.h"

#include <stdlib.h>
#include <string.h>

void staleness_done(struct staleness *staleness)
{
	for (size_t i = 0; i < staleness->n_entries; i++) {
		free(staleness->entries[i].path);
		free(staleness->entries[i].successor);
	}
	free(staleness->entries);
	profile_done(&staleness->touched_folders);
	*staleness = (struct staleness){ 0 };
}

int staleness_add(struct staleness *staleness, const char *path, enum stale_cause cause,
		  const char *successor, uint64_t listed_bytes)
{
	struct stale_entry *entry;

	if (ARRAY_RESERVE(staleness->entries, staleness->capacity, staleness->n_entries + 1) < 0)
		return -ENOMEM;
	entry = &staleness->entries[staleness->n_entries++];
	*entry = (struct stale_entry){ .path = strdup(path),
				       .successor = successor ? strdup(successor) : NULL,
				       .listed_bytes = listed_bytes,
				       .cause = cause };
	return entry->path && (entry->successor || !successor) ? 0 : -ENOMEM;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct stale_entry *)left)->path,
		      ((const struct stale_entry *)right)->path);
}

static int compare_entries(const void *left, const void *right)
{
	const struct stale_entry *a = left, *b = right;

	return compare_paths(a, b) ?: COMPARE(a->cause, b->cause);
}

void staleness_sort(struct staleness *staleness)
{
	if (staleness->n_entries > 1)
		qsort(staleness->entries, staleness->n_entries, sizeof(*staleness->entries),
		      compare_entries);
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

static int mark_excluded(struct staleness *staleness, size_t n_sorted, const char *path)
{
	struct stale_entry *entry = find_entry(staleness, n_sorted, path);

	if (!entry)
		return staleness_add(staleness, path, STALE_EXCLUDED, NULL, 0);
	/* Override any other cause, since only an excluded path always forces a rewrite. */
	entry->cause = STALE_EXCLUDED;
	entry->listed_bytes = 0;
	return 0;
}

static int note_if_covered(const struct exclusions *exclusions, const char *path,
			   struct table *excluded)
{
	return exclusions_cover(exclusions, path) ? table_add_key(excluded, path, strlen(path)) : 0;
}

int staleness_add_excluded(struct staleness *staleness, const struct exclusions *exclusions,
			   const struct list *list, struct profile *profile, struct fault *fault)
{
	AUTO(table_done) struct table excluded = { 0 };
	size_t n_sorted = staleness->n_entries;
	int r = exclusions_enforce_noting(exclusions, profile, &excluded);

	for (size_t i = 0; r >= 0 && i < n_sorted; i++)
		r = note_if_covered(exclusions, staleness->entries[i].path, &excluded);
	/* The profile may reach a file through a symlink, while the list holds its real path. */
	for (size_t i = 0; r >= 0 && i < list->n_files; i++)
		if (list->files[i].type == FILE_REGULAR)
			r = note_if_covered(exclusions, list_file_path(list, i), &excluded);
	for (void *path = NULL; r >= 0 && (path = table_next(&excluded, path));)
		r = mark_excluded(staleness, n_sorted, table_key(path));
	if (r < 0)
		return fault_from_errno(fault, r);
	staleness_sort(staleness);
	if (excluded.n_rows > 0)
		count_listed_bytes(staleness, list);
	return 0;
}
