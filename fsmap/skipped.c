/* Takes the paths that could not be mapped out of a profile, and follows those that were renamed.
 */
#include "upkeep/stale/comparison.h"

#include <errno.h>

#include "blocklist/kernel_modules.h"

/* The list's user could have followed the rename, but will never see the old name. */
static int follow_rename(struct comparison *comparison, const struct profile_entry *entry)
{
	struct node *node;
	int r = mend_rename(comparison, entry, &node);

	return r == -ENOENT ? 0 : r;
}

static int select_entries(struct comparison *comparison, const struct placement *placements)
{
	const struct profile *profile = comparison->profile;
	bool lacks_kernel = false;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++) {
		const struct profile_entry *entry = &profile->entries[i];
		int error = placements[i].error;

		if (error == 0 || (comparison->readers == LIST_PRIVATE && error != ERROR_LEFT_OUT))
			r = profile_add_copy(&comparison->mended, entry->path, entry);
		else if (error_means_gone(error) && path_kernel_release(entry->path))
			lacks_kernel = true;
		else if (error_means_gone(error))
			r = follow_rename(comparison, entry);
	}
	if (r >= 0 && lacks_kernel)
		r = mend_new_kernels(comparison, INT64_MIN);
	return r < 0 ? r : profile_normalize(&comparison->mended);
}

int drop_skipped(struct fsmap *map, const struct trial *trial, enum list_readers readers,
		 const struct fsmap_listener *listener, struct profile *ret)
{
	AUTO(comparison_done)
	struct comparison comparison = { .profile = trial->profile,
					 .readers = readers,
					 .listener = listener,
					 .scratch = BUILD_OF(map) };
	int r = list_add_filesystem(&comparison.scratch.list, "/", map->volumes->identity);

	if (r >= 0)
		r = mapping_index(&comparison.old, trial->list);
	if (r >= 0)
		r = select_entries(&comparison, trial->placements);
	if (r < 0)
		return r;
	*ret = TAKE_STRUCT(comparison.mended);
	return 0;
}
