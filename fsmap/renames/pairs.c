/* Groups paths by what is left without their versions, and pairs them within each group. */
#include "fsmap/renames/pairs.h"

#include <stdio.h>
#include <string.h>

#include "fsmap/renames/candidates.h"
#include "fsmap/renames/versions.h"

struct pairing {
	const struct table *new;
	struct table *successors;
	struct table taken; /* keys: the new paths that are paired */
};

/* A candidate is a name and then its whole path, so that the name decides the likeness. */
static int group_unpaired(const struct table *paths, const struct table *paired,
			  struct table *groups)
{
	int r = 0;

	for (void *row = NULL; r >= 0 && (row = table_next(paths, row));) {
		const char *path = table_key(row);
		char candidate[2 * sizeof(struct path)];

		if (table_find(paired, path, strlen(path)))
			continue;
		snprintf(candidate, sizeof(candidate), "%s%s", basename(path), path);
		r = candidates_add(groups, lineage_of(path).text, candidate);
	}
	return r;
}

static int add_pair(struct pairing *pairing, const char *old_candidate, const char *new_candidate)
{
	const char *old = strchr(old_candidate, '/'), *new = strchr(new_candidate, '/');
	const char **successor =
		table_add(pairing->successors, old, strlen(old), sizeof(*successor));

	if (!successor)
		return -ENOMEM;
	*successor = table_key(table_find(pairing->new, new, strlen(new)));
	return table_add_key(&pairing->taken, new, strlen(new));
}

/* Each must be the other's choice, or a file that was removed could take another's successor. */
static int pair_most_alike(struct pairing *pairing, struct candidates *old, struct candidates *new)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && i < old->n_paths; i++) {
		const char *best = candidates_most_alike(new, old->paths[i]);

		if (candidates_most_alike(old, best) == old->paths[i])
			r = add_pair(pairing, old->paths[i], best);
	}
	return r;
}

/* For paths that are all equally alike. */
static int pair_in_order(struct pairing *pairing, struct candidates *old, struct candidates *new)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && old->n_paths == new->n_paths &&i < old->n_paths; i++)
		r = add_pair(pairing, old->paths[i], new->paths[i]);
	return r;
}

static int pair_groups(struct pairing *pairing, const struct table *old,
		       int (*pair)(struct pairing *, struct candidates *, struct candidates *))
{
	AUTO(candidates_done) struct table old_groups = { 0 }, new_groups = { 0 };
	int r = group_unpaired(old, pairing->successors, &old_groups)
			?: group_unpaired(pairing->new, &pairing->taken, &new_groups);

	for (struct candidates *group = NULL; r >= 0 && (group = table_next(&old_groups, group));) {
		struct candidates *match = candidates_find(&new_groups, table_key(group));

		if (!match)
			continue;
		candidates_sort(group);
		candidates_sort(match);
		r = pair(pairing, group, match);
	}
	return r;
}

int pair_renamed(const struct table *old, const struct table *new, struct table *ret)
{
	struct pairing pairing = { .new = new, .successors = ret };
	int r = pair_groups(&pairing, old, pair_most_alike)
			?: pair_groups(&pairing, old, pair_in_order);

	table_done(&pairing.taken);
	return r;
}
