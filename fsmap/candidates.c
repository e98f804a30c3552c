#include "fsmap/candidates.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

struct pool *pool_find(const struct table *pools, const char *key)
{
	return table_find(pools, key, strlen(key));
}

int pool_add(struct table *pools, const char *key, const char *path)
{
	struct pool *pool =
		pool_find(pools, key) ?: table_add(pools, key, strlen(key), sizeof(*pool));

	if (!pool || ARRAY_RESERVE(pool->paths, pool->capacity, pool->n_paths + 1) < 0)
		return -ENOMEM;
	if (!path)
		return 0;
	pool->sorted = false;
	pool->paths[pool->n_paths] = strdup(path);
	if (!pool->paths[pool->n_paths])
		return -ENOMEM;
	pool->n_paths++;
	return 0;
}

static int compare_versions(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* A number counts whole or not at all, so likeness falls with distance in version order. */
static size_t likeness(const char *a, const char *b)
{
	size_t n_bytes = 0;

	while (a[n_bytes] && a[n_bytes] == b[n_bytes])
		n_bytes++;
	if (isdigit((unsigned char)a[n_bytes]) || isdigit((unsigned char)b[n_bytes]))
		while (n_bytes > 0 && isdigit((unsigned char)a[n_bytes - 1]))
			n_bytes--;
	return n_bytes;
}

/* Those below the path, and those above it that are at least this like it. */
static size_t count_up_to(const struct pool *pool, const char *path, size_t least_likeness)
{
	size_t low = 0, high = pool->n_paths;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strverscmp(pool->paths[middle], path) < 0 ||
		    likeness(pool->paths[middle], path) >= least_likeness)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *pool_most_alike(struct pool *pool, const char *path)
{
	size_t n_lower, best = 0;

	if (!pool || pool->n_paths == 0)
		return NULL;
	if (!TAKE(pool->sorted, true))
		qsort(pool->paths, pool->n_paths, sizeof(*pool->paths), compare_versions);
	n_lower = count_up_to(pool, path, SIZE_MAX);
	for (size_t i = n_lower - (n_lower > 0); i <= n_lower && i < pool->n_paths; i++)
		best = MAX(best, likeness(pool->paths[i], path));
	return pool->paths[MAX(count_up_to(pool, path, best), 1) - 1];
}

void pools_done(struct table *pools)
{
	for (struct pool *pool = NULL; (pool = table_next(pools, pool));) {
		for (size_t i = 0; i < pool->n_paths; i++)
			free(pool->paths[i]);
		free(pool->paths);
	}
	table_done(pools);
}
