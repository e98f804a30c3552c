/* Adds entries to the updated profile, with a guess at the ranges of each changed file. */
#include "fsmap/renames/renames.h"

#include <string.h>
#include <sys/stat.h>

#include "blocklist/guess.h"
#include "fsmap/renames/candidates.h"

int list_index_init(struct list_index *index, const struct list *list)
{
	index->list = list;
	for (size_t i = 0; i < list->n_files; i++) {
		const char *path = list_file_path(list, i);
		int *file;

		if (list_index_find(index, path) >= 0)
			continue;
		file = table_add(&index->by_path, path, strlen(path), sizeof(*file));
		if (!file)
			return -ENOMEM;
		*file = i;
	}
	return 0;
}

int list_index_find(const struct list_index *index, const char *path)
{
	const int *file = table_find(&index->by_path, path, strlen(path));

	return file ? *file : -ENOENT;
}

void renames_done(struct renames *renames)
{
	build_done(&renames->scratch);
	table_done(&renames->old.by_path);
	profile_done(&renames->updated);
	table_done(&renames->new_kernels);
	candidates_done(&renames->versions);
	table_done(&renames->folders_read);
	candidates_done(&renames->unlinked);
}

int renames_add_guess(struct renames *renames, const struct profile_entry *entry, const char *path,
		      uint64_t new_size_bytes)
{
	int old = list_index_find(&renames->old, entry->path);
	struct file_change change = { profile_entry_bytes(entry), new_size_bytes, new_size_bytes };
	struct profile_entry copy = *entry, *guessed;
	int r;

	/* Note the new size, or the mapper would widen the ranges a second time. */
	copy.size_bytes = entry->size_bytes > 0 ? new_size_bytes : 0;
	if (old >= 0 && renames->old.list->files[old].type == FILE_REGULAR)
		change.old_size_bytes = renames->old.list->files[old].size_bytes;
	/* Keep an earlier guess: widening it at each update would soon take the whole file. */
	if (renames->learns && (entry->flags & USE_CHANGED) &&
	    change.listed_bytes < change.old_size_bytes)
		return profile_add_copy(&renames->updated, path, &copy);
	copy.flags = (entry->flags | USE_CHANGED) & ~USE_SEEN;
	r = profile_add_attributes(&renames->updated, path, &copy, &guessed);
	for (size_t i = 0; r >= 0 && i < entry->n_ranges; i++) {
		const struct use_range *range = &entry->ranges[i];
		struct byte_range guess =
			guess_new_range(&change, range->offset_bytes, range->length_bytes);

		if (guess.start < guess.end)
			r = profile_add_range(&renames->updated, guessed,
					      (struct use_range){ guess.start,
								  guess.end - guess.start,
								  range->first_use_ms });
	}
	return r;
}

int renames_add_successor(struct renames *renames, const struct profile_entry *entry,
			  const struct node *successor)
{
	const struct fsmap_listener *listener = renames->listener;

	if (listener && listener->renamed)
		listener->renamed(listener->context, entry->path, successor->path);
	if (!S_ISREG(successor->file->status.mode))
		return profile_add_copy(&renames->updated, successor->path, entry);
	return renames_add_guess(renames, entry, successor->path,
				 successor->file->status.size_bytes);
}
