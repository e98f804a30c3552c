/* Takes what is excluded out of a profile, or out of a list that was made before the setting. */
#include "fsmap/exclusions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "upkeep/stale/comparison.h"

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

static int mark_excluded(struct staleness *staleness, size_t n_sorted, const char *path)
{
	struct stale_entry *entry = find_entry(staleness, n_sorted, path);

	if (!entry)
		return staleness_add(staleness, path, STALE_EXCLUDED, NULL);
	/* This cause comes first, since others may wait for the next rewrite. */
	entry->cause = STALE_EXCLUDED;
	entry->listed_bytes = 0;
	return 0;
}

static void sort_entries(struct staleness *staleness)
{
	if (staleness->n_entries > 0)
		qsort(staleness->entries, staleness->n_entries, sizeof(*staleness->entries),
		      compare_paths);
}

/* Returns 1 if so. The path is walked as the mapper would walk it. */
static int reaches_excluded(struct build *scratch, const struct profile_entry *entry)
{
	bool follow = (entry->flags & (USE_WHOLE | USE_WRITTEN)) || entry->n_ranges;
	struct node *node;
	int r;

	if (exclusions_cover(scratch->map->exclusions, entry->path))
		return 1;
	r = resolve_path(scratch, entry->path, follow, &node);
	return error_is_shortage(r) ? r : r == ERROR_LEFT_OUT;
}

static int drop_entries(const struct exclusions *exclusions, struct profile *profile,
			struct staleness *staleness)
{
	AUTO(build_done) struct build scratch = BUILD_OF(exclusions->map);
	size_t n_sorted = staleness->n_entries, n_kept = 0;
	int r = list_add_filesystem(&scratch.list, "/", scratch.map->volumes->identity);

	scratch.map->exclusions = exclusions;
	for (size_t i = 0; i < profile->n_entries; i++) {
		struct profile_entry *entry = &profile->entries[i];

		if (r >= 0)
			r = reaches_excluded(&scratch, entry);
		if (r <= 0) {
			profile->entries[n_kept++] = *entry;
			continue;
		}
		r = mark_excluded(staleness, n_sorted, entry->path);
		profile->n_ranges -= entry->n_ranges + entry->n_reads;
		profile_entry_done(entry);
	}
	profile->n_entries = n_kept;
	sort_entries(staleness);
	return r;
}

int exclusions_enforce(const struct exclusions *exclusions, struct profile *profile,
		       struct fault *fault)
{
	AUTO(staleness_done) struct staleness dropped = { 0 };
	int r = exclusions->n_patterns > 0 ? drop_entries(exclusions, profile, &dropped) : 0;

	return r < 0 ? fault_from_errno(fault, r) : 0;
}

int staleness_add_excluded(struct staleness *staleness, const struct exclusions *exclusions,
			   const struct list *list, struct profile *profile, struct fault *fault)
{
	size_t n_sorted;
	int r;

	if (exclusions->n_patterns == 0)
		return 0;
	r = drop_entries(exclusions, profile, staleness);
	n_sorted = staleness->n_entries;
	for (size_t i = 0; r >= 0 && i < n_sorted; i++)
		if (exclusions_cover(exclusions, staleness->entries[i].path))
			r = mark_excluded(staleness, n_sorted, staleness->entries[i].path);
	/* The profile may reach a file through a link, and the list holds its real name. */
	for (size_t i = 0; r >= 0 && i < list->n_files; i++)
		if (list->files[i].type == FILE_REGULAR &&
		    exclusions_cover(exclusions, list_file_path(list, i)))
			r = mark_excluded(staleness, n_sorted, list_file_path(list, i));
	if (r < 0)
		return fault_from_errno(fault, r);
	sort_entries(staleness);
	count_listed_bytes(staleness, list);
	return 0;
}
