/* Counts how many of a list's files a system has, to tell an update from the wrong system. */
#include "upkeep/stale/comparison.h"

#include "blocklist/kernel_modules.h"

static bool has_modules(const struct profile *profile)
{
	for (size_t i = 0; i < profile->n_entries; i++)
		if (path_kernel_release(profile->entries[i].path) &&
		    profile_entry_has_data(&profile->entries[i]))
			return true;
	return false;
}

/* For a file of the old list that the new one lacks: whether that says nothing about the system. */
static bool is_excused(struct comparison *comparison, size_t index, bool has_a_kernel)
{
	const char *path = list_file_path(comparison->old.list, index);
	bool is_private = comparison->readers == LIST_PRIVATE;
	struct node *node;
	int r;

	if ((comparison->old.list->files[index].flags & FILE_WRITTEN) ||
	    (has_a_kernel && path_kernel_release(path)))
		return true;
	if (is_on_absent_filesystem(comparison, path))
		return is_private;
	r = resolve_path(&comparison->scratch, path, false, &node);
	/* The entry of a file that cannot be looked at is kept. */
	return r == ERROR_NOT_LOCAL ? is_private : r < 0 && !error_means_gone(r);
}

/* Files that the profile's links now lead to count as found, whatever their names. */
void count_files(struct comparison *comparison)
{
	const struct list *old = comparison->old.list, *new = comparison->new.list;
	bool has_a_kernel = has_modules(&comparison->mended);

	for (size_t i = 0; i < new->n_files; i++)
		comparison->staleness.n_found += new->files[i].type == FILE_REGULAR;
	for (size_t i = 0; i < old->n_files; i++)
		comparison->staleness.n_expected +=
			old->files[i].type == FILE_REGULAR &&
			(mapping_find(&comparison->new, list_file_path(old, i)) >= 0 ||
			 !is_excused(comparison, i, has_a_kernel));
}
