/* Keeps groups of paths in version order, and searches them by likeness. */
#include "fsmap/renames/candidates.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct candidates *candidates_find(const struct table *groups, const char *key)
{
	return table_find(groups, key, strlen(key));
}

int candidates_add(struct table *groups, const char *key, const char *path)
{
	struct candidates *group =
		candidates_find(groups, key) ?: table_add(groups, key, strlen(key), sizeof(*group));

	if (!group || ARRAY_RESERVE(group->paths, group->capacity, group->n_paths + 1) < 0)
		return -ENOMEM;
	if (!path)
		return 0;
	group->sorted = false;
	group->paths[group->n_paths] = strdup(path);
	if (!group->paths[group->n_paths])
		return -ENOMEM;
	group->n_paths++;
	return 0;
}

static int compare_versions(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

void candidates_sort(struct candidates *group)
{
	if (!TAKE(group->sorted, true))
		qsort(group->paths, group->n_paths, sizeof(*group->paths), compare_versions);
}

size_t common_prefix_bytes(const char *a, const char *b)
{
	size_t n_bytes = 0;

	while (a[n_bytes] && a[n_bytes] == b[n_bytes])
		n_bytes++;
	return n_bytes;
}

/* The common prefix, less any part of a number. It shrinks with distance in version order. */
static size_t likeness(const char *a, const char *b)
{
	size_t n_bytes = common_prefix_bytes(a, b);

	if (isdigit((unsigned char)a[n_bytes]) || isdigit((unsigned char)b[n_bytes]))
		while (n_bytes > 0 && isdigit((unsigned char)a[n_bytes - 1]))
			n_bytes--;
	return n_bytes;
}

/* Counts the candidates that sort before the path, or have at least the given likeness to it. */
static size_t count_up_to(const struct candidates *group, const char *path, size_t least_likeness)
{
	size_t low = 0, high = group->n_paths;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strverscmp(group->paths[middle], path) < 0 ||
		    likeness(group->paths[middle], path) >= least_likeness)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *candidates_most_alike(struct candidates *group, const char *path)
{
	size_t n_lower, best = 0;

	if (!group || group->n_paths == 0)
		return NULL;
	candidates_sort(group);
	n_lower = count_up_to(group, path, SIZE_MAX);
	for (size_t i = n_lower - (n_lower > 0); i <= n_lower && i < group->n_paths; i++)
		best = MAX(best, likeness(group->paths[i], path));
	return group->paths[MAX(count_up_to(group, path, best), 1) - 1];
}

void candidates_done(struct table *groups)
{
	for (struct candidates *group = NULL; (group = table_next(groups, group));) {
		for (size_t i = 0; i < group->n_paths; i++)
			free(group->paths[i]);
		free(group->paths);
	}
	table_done(groups);
}
