/*
 * Renames are found by comparing a system with its old list. A profile has none, so one is made up
 * from what the profile names.
 */
#include "fsmap/renames/follow.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fsmap/renames/renames.h"
#include "fsmap/renames/versions.h"
#include "system/root.h"

struct follower {
	struct renames renames;
	struct list presumed;
	struct entry_result *results; /* of looking up each entry, as files of the presumed list */
};

static void follower_done(struct follower *follower)
{
	renames_done(&follower->renames);
	list_done(&follower->presumed);
	free(follower->results);
}

/* Returns the file's number in the presumed list. */
static int presume_file(struct follower *follower, const char *path, struct list_file file)
{
	int number = list_index_find(&follower->renames.old, path);

	if (number >= 0)
		return number;
	number = list_add_file(&follower->presumed, path, file);
	return number < 0 ? number : list_index_add(&follower->renames.old, number) ?: number;
}

static int presume_folders(struct follower *follower, const struct node *folder)
{
	int r = 0;

	for (; r >= 0 && folder && list_index_find(&follower->renames.old, folder->path) < 0;
	     folder = folder->parent)
		r = presume_file(follower, folder->path,
				 (struct list_file){ .type = FILE_DIRECTORY });
	return r;
}

static int presume_entry(struct follower *follower, const struct profile_entry *entry,
			 struct entry_result *result)
{
	struct build *scratch = &follower->renames.scratch;
	struct list_file file = { .type = FILE_TYPE_UNKNOWN };
	const char *path = entry->path;
	struct node *node = NULL;
	int r = result->error = resolve_path(scratch, path, false, &node);

	if (error_is_shortage(r) || r == -E2BIG)
		return r;
	if (r >= 0) {
		file.type = scratch->list.files[node->file->index].type;
		file.size_bytes = entry->size_bytes ?: node->file->status.size_bytes;
	}
	/* libc.so.6 was a link to libc-2.31.so before it became the library itself. */
	if (file.type == FILE_REGULAR && entry->n_ranges == 0 && is_soname(path))
		file.type = FILE_SYMLINK;
	/* A list's paths lead through no symlink. */
	if (r >= 0 || (r == -ENOENT && node && strcmp(node->name, basename(path)) == 0))
		path = node->path;

	r = presume_folders(follower, node ? node->parent : NULL);
	if (r >= 0)
		r = presume_file(follower, path, file);
	if (r < 0)
		return r;
	result->file = r;
	if (!profile_entry_has_data(entry) ||
	    (file.type != FILE_REGULAR && file.type != FILE_TYPE_UNKNOWN))
		return 0;
	return list_add_extent(&follower->presumed,
			       (struct list_extent){ .file = r, .kind = EXTENT_DATA });
}

static int check_link(struct follower *follower, const struct profile_entry *entry, size_t file)
{
	struct node *link;

	if (follower->presumed.files[file].type != FILE_SYMLINK ||
	    resolve_path(&follower->renames.scratch, entry->path, false, &link) < 0)
		return 0;
	/* A recording names a link's target too, so a lookup that leads elsewhere has changed. */
	return renames_check_link(&follower->renames, file,
				  S_ISLNK(link->file->status.mode) &&
					  !profile_entry_has_data(entry));
}

/* What is read through a link is listed already, and so succeeds no other file. */
static int presume_target(struct follower *follower, const struct profile_entry *entry, size_t file)
{
	struct node *target;

	if (follower->presumed.files[file].type != FILE_SYMLINK || !profile_entry_has_data(entry) ||
	    resolve_path(&follower->renames.scratch, entry->path, true, &target) < 0)
		return 0;
	return presume_file(follower, target->path,
			    (struct list_file){ .type = FILE_TYPE_UNKNOWN });
}

static int follow_entry(struct renames *renames, const struct profile_entry *entry,
			const struct entry_result *result, enum list_readers readers,
			struct fit *fit)
{
	const struct node *replacement = renames_replacement_of(renames, result->file);
	struct node *successor;
	int r;

	if (replacement)
		return renames_add_successor(renames, entry, replacement);
	if (result->error == ERROR_NOT_LOCAL && fsmap_is_image(renames->scratch.map) &&
	    fit_note_uncounted(fit, entry->path) < 0)
		return -ENOMEM;
	if (!error_means_gone(result->error))
		return profile_add_copy(&renames->updated, entry->path, entry);
	r = renames_follow_gone(renames, entry, &successor);
	if (r < 0 || renames_successor_of(renames, entry->path))
		return r;
	if (readers == LIST_PRIVATE)
		return profile_add_copy(&renames->updated, entry->path, entry);
	return fit_note_skipped(fit, entry->path, strerror(-result->error));
}

static int note_followed(struct build *scratch, const char *path, const char *successor,
			 struct fit *fit)
{
	struct node *reached = NULL;
	int r = resolve_path(scratch, path, false, &reached);
	const char *rest = r == -ENOENT && reached ? path_after(path, reached->name) : NULL;
	const char *origin = r >= 0 ? reached->path
			     : rest ? PATH_OF("%s%s", reached->path, rest)
				    : path;

	return error_is_shortage(r) ? r : fit_note_followed(fit, path, origin, successor);
}

/* NULL unless an entry's file had data and now has none. Only files have a size in a profile. */
static const char *why_emptied(struct build *scratch, const struct profile_entry *entry,
			       const char *now)
{
	struct node *node;

	if (entry->size_bytes == 0 || !profile_entry_has_data(entry) ||
	    (entry->flags & USE_WRITTEN) || resolve_path(scratch, now, true, &node) < 0)
		return NULL;
	if (!S_ISREG(node->file->status.mode))
		return "No longer a regular file";
	return node->file->status.size_bytes == 0 ? "Now empty" : NULL;
}

static int note_outcome(struct renames *renames, const struct profile_entry *entry, struct fit *fit)
{
	const char *successor = renames_successor_of(renames, entry->path);
	const char *cause = why_emptied(&renames->scratch, entry, successor ?: entry->path);

	if (cause)
		return fit_note_skipped(fit, entry->path, cause);
	return successor ? note_followed(&renames->scratch, entry->path, successor, fit) : 0;
}

int follow_renames(struct fsmap *map, const struct profile *profile, enum list_readers readers,
		   struct fit *fit, struct profile *ret)
{
	AUTO(follower_done)
	struct follower follower = {
		.renames = RENAMES_OF(map, profile),
		.results = calloc(profile->n_entries + 1, sizeof(struct entry_result)),
	};
	const struct profile_entry *entries = profile->entries;
	struct renames *renames = &follower.renames;
	int r = 0;

	if (!follower.results)
		return -ENOMEM;
	renames->old.list = &follower.presumed;
	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++)
		r = presume_entry(&follower, &entries[i], &follower.results[i]);
	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++)
		r = check_link(&follower, &entries[i], follower.results[i].file);
	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++)
		r = presume_target(&follower, &entries[i], follower.results[i].file);
	if (r >= 0)
		r = renames_add_kernels(renames, INT64_MIN);
	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++) {
		r = follow_entry(renames, &entries[i], &follower.results[i], readers, fit);
		if (r >= 0)
			r = note_outcome(renames, &entries[i], fit);
	}
	if (r >= 0)
		r = profile_normalize(&renames->updated);
	if (r >= 0)
		*ret = TAKE_STRUCT(renames->updated);
	return r;
}
