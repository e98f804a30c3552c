/* Groups of paths, in which to find the one most like a given path. */
#pragma once

#include <stdbool.h>

#include "base/table.h"

struct pool {
	char **paths;
	size_t n_paths, capacity;
	bool sorted;
};

/* pools is a table of them. NULL if the key has none. */
struct pool *pool_find(const struct table *pools, const char *key);

/* With a path of NULL, only makes the pool. */
int pool_add(struct table *pools, const char *key, const char *path);

/* Of those that agree with path in most of their names and numbers, the highest version. */
const char *pool_most_alike(struct pool *pool, const char *path);

void pools_done(struct table *pools);
