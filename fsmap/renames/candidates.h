/* Groups of paths, in which to find the one most like a given path. */
#pragma once

#include "base/table.h"
#include "base/util.h"

struct candidates {
	char **paths;
	size_t n_paths, capacity;
	bool sorted;
};

/* groups is a table of struct candidates. NULL if the key has no group. */
struct candidates *candidates_find(const struct table *groups, const char *key);

/* With a path of NULL, only makes the group. */
int candidates_add(struct table *groups, const char *key, const char *path);
void candidates_done(struct table *groups);

/* By version, the lowest first. */
void candidates_sort(struct candidates *group);

/* The highest version among those that share the longest prefix with path. group may be NULL. */
const char *candidates_most_alike(struct candidates *group, const char *path);

size_t common_prefix_bytes(const char *a, const char *b);
