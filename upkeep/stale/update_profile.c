/* Makes the profile that fits the system as it is now. */
#include "upkeep/stale/comparison.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "blocklist/guess.h"
#include "blocklist/kernel_modules.h"

static int add_guess(struct comparison *comparison, const char *path,
		     const struct profile_entry *entry, uint64_t new_size_bytes)
{
	int old = mapping_find(&comparison->old, entry->path);
	struct file_change change = { profile_entry_bytes(entry), new_size_bytes, new_size_bytes };
	struct profile_entry copy = *entry, *guessed;
	int r;

	/* The guess is for this build, so only yet another is to widen it. */
	copy.size_bytes = entry->size_bytes > 0 ? new_size_bytes : 0;
	if (old >= 0 && comparison->old.list->files[old].type == FILE_REGULAR)
		change.old_size_bytes = comparison->old.list->files[old].size_bytes;
	/* Widened at each of several updates between boots, a guess would soon take the whole file.
	 */
	if (comparison->learns && (entry->flags & USE_CHANGED) &&
	    change.listed_bytes < change.old_size_bytes)
		return profile_add_copy(&comparison->mended, path, &copy);
	copy.flags = (entry->flags | USE_CHANGED) & ~USE_SEEN;
	r = profile_add_attributes(&comparison->mended, path, &copy, &guessed);
	for (size_t i = 0; r >= 0 && i < entry->n_ranges; i++) {
		const struct use_range *range = &entry->ranges[i];
		struct guess guess = guess_range(&change, range->offset_bytes, range->length_bytes);

		if (guess.start < guess.end)
			r = profile_add_range(&comparison->mended, guessed,
					      (struct use_range){ guess.start,
								  guess.end - guess.start,
								  range->first_use_ms });
	}
	return r;
}

static int add_in_place_of(struct comparison *comparison, const struct profile_entry *entry,
			   const struct node *node)
{
	const struct fsmap_listener *listener = comparison->listener;

	if (listener && listener->renamed)
		listener->renamed(listener->context, entry->path, node->path);
	if (!S_ISREG(node->file->status.mode))
		return profile_add_copy(&comparison->mended, node->path, entry);
	return add_guess(comparison, node->path, entry, node->file->status.size_bytes);
}

static bool is_empty(struct build *scratch, const struct node *folder)
{
	AUTO(table_done) struct table names = { 0 };

	if (scratch->map->backend->list_names(scratch, folder, &names) < 0)
		return false;
	for (void *name = NULL; (name = table_next(&names, name));)
		if (strcmp(table_key(name), ".") != 0 && strcmp(table_key(name), "..") != 0)
			return false;
	return true;
}

/* Or a second refresh with /home unmounted would drop what the first has kept. */
static bool ends_in_empty_folder(struct comparison *comparison, const char *path)
{
	struct node *missing;
	const char *folder;
	bool *empty;

	if (resolve_path(&comparison->scratch, path, true, &missing) != -ENOENT || !missing->parent)
		return false;
	folder = missing->parent->path;
	empty = table_find(&comparison->emptiness, folder, strlen(folder));
	if (empty)
		return *empty;
	empty = table_add(&comparison->emptiness, folder, strlen(folder), sizeof(*empty));
	if (empty)
		*empty = is_empty(&comparison->scratch, missing->parent);
	return !empty || *empty;
}

int mend_rename(struct comparison *comparison, const struct profile_entry *entry, struct node **ret)
{
	int r;

	if ((entry->flags & USE_WRITTEN) || path_kernel_release(entry->path))
		return -ENOENT;
	r = find_successor(comparison, entry->path, ret);
	if (r < 0)
		return error_is_shortage(r) ? r : -ENOENT;
	return add_in_place_of(comparison, entry, *ret);
}

static int mend_gone(struct comparison *comparison, const struct profile_entry *entry, int old)
{
	bool is_private = comparison->readers == LIST_PRIVATE;
	struct file_summary unlisted = { 0 };
	struct file_summary *summary = old < 0 ? &unlisted : &comparison->old.summaries[old];
	struct node *node;
	int r;

	if (is_private && (is_on_absent_filesystem(comparison, entry->path) ||
			   (old < 0 && ends_in_empty_folder(comparison, entry->path))))
		return profile_add_copy(&comparison->mended, entry->path, entry);
	r = mend_rename(comparison, entry, &node);
	if (r < 0 && r != -ENOENT)
		return r;
	if (r >= 0) {
		summary->successor = node->path;
		comparison->staleness.n_found += S_ISREG(node->file->status.mode);
	}
	/* A name that was never mapped harms nobody in a private list. */
	if (is_private && !summary->successor)
		return 0;
	return staleness_add(&comparison->indirect, entry->path, STALE_GONE, summary);
}

/* The same size and time under a new inode is a reinstall or a copy, whose hot pages stay. */
static bool has_other_contents(const struct comparison *comparison, const struct list_file *new)
{
	int index = mapping_find(&comparison->old, comparison->new.list->strings + new->path);
	const struct list_file *old = index < 0 ? NULL : &comparison->old.list->files[index];

	return !old || old->size_bytes != new->size_bytes ||
	       (old->inode != 0 && old->mtime_ns != new->mtime_ns);
}

static int mend_present(struct comparison *comparison, const struct profile_entry *entry, int old,
			const struct list_file *now)
{
	struct profile_entry copy = *entry;

	if (old >= 0 && comparison->old.summaries[old].cause == STALE_KIND &&
	    now->type != FILE_REGULAR)
		return profile_add(&comparison->mended, entry->path, entry->flags & USE_KEEP,
				   entry->first_use_ms, NULL);
	if (now->type == FILE_REGULAR && profile_entry_has_data(entry) &&
	    !(entry->flags & USE_WRITTEN) && has_other_contents(comparison, now))
		return add_guess(comparison, entry->path, entry, now->size_bytes);
	if (profile_find(&comparison->staleness.touched_folders, entry->path))
		copy.flags |= USE_CHANGED;
	return profile_add_copy(&comparison->mended, entry->path, &copy);
}

static int mend_entry(struct comparison *comparison, size_t index)
{
	const struct profile_entry *entry = &comparison->profile->entries[index];
	const struct placement *placement = &comparison->placements[index];
	int old = mapping_find(&comparison->old, entry->path);
	const char *successor = old < 0 ? NULL : comparison->old.summaries[old].successor;
	struct node *node;

	if (successor && resolve_path(&comparison->scratch, successor, false, &node) >= 0) {
		comparison->staleness.n_found += placement->error < 0;
		return add_in_place_of(comparison, entry, node);
	}
	if (error_means_gone(placement->error))
		return mend_gone(comparison, entry, old);
	if (placement->error < 0) {
		comparison->staleness.n_unchecked += placement->error != ERROR_NOT_LOCAL;
		return profile_add_copy(&comparison->mended, entry->path, entry);
	}
	return mend_present(comparison, entry, old, &comparison->new.list->files[placement->file]);
}

static size_t common_bytes(const char *a, const char *b)
{
	size_t n = 0;

	while (a[n] && a[n] == b[n])
		n++;
	return n;
}

/* Of the listed modules, one whose kernel is most like this one. NULL if it has its own. */
static const char *find_model_kernel(const struct profile *profile, const char *release)
{
	const char *best = NULL;

	for (size_t i = 0; i < profile->n_entries; i++) {
		const char *path = profile->entries[i].path, *other = path_kernel_release(path);

		if (!other || !strchr(other, '/') || !profile_entry_has_data(&profile->entries[i]))
			continue;
		if (!path_is_another_kernels(path, release))
			return NULL;
		if (!best || common_bytes(other, release) >= common_bytes(best, release))
			best = other;
	}
	return best;
}

static int add_kernel(struct comparison *comparison, const char *folder, const char *release)
{
	const char *model = find_model_kernel(comparison->profile, release);
	size_t model_bytes = model ? strcspn(model, "/") : 0,
	       n_before = comparison->mended.n_entries;
	int r = 0;

	for (size_t i = 0; model && r >= 0 && i < comparison->profile->n_entries; i++) {
		const struct profile_entry *entry = &comparison->profile->entries[i];
		const char *listed = path_kernel_release(entry->path);
		struct node *node;

		if (listed && strncmp(listed, model, model_bytes + 1) == 0 &&
		    find_module(comparison, folder, listed + model_bytes, &node) >= 0)
			r = add_in_place_of(comparison, entry, node);
	}
	if (r < 0 || comparison->mended.n_entries == n_before)
		return r;
	return staleness_add(&comparison->staleness, folder, STALE_NEW_KERNEL, NULL);
}

static bool has_lost_a_kernel(const struct mapping *old)
{
	for (size_t i = 0; i < old->list->n_files; i++)
		if (old->summaries[i].cause == STALE_GONE &&
		    path_kernel_release(list_file_path(old->list, i)))
			return true;
	return false;
}

/* A list has no date, but cannot be older than this. An unbound one has no times at all. */
static int64_t newest_mtime_s(const struct list *list)
{
	int64_t newest_ns = 0;

	for (size_t i = 0; i < list->n_files; i++)
		if (!(list->files[i].flags & FILE_WRITTEN))
			newest_ns = MAX(newest_ns, list->files[i].mtime_ns);
	return newest_ns / 1000000000;
}

/*
 * Nobody can say which kernel boots next. Each new one gets entries, and replay picks the running
 * one's. One that was there and unused when the list was made is no news.
 */
int mend_new_kernels(struct comparison *comparison, int64_t known_until_s)
{
	AUTO(table_done) struct table releases = { 0 };
	struct build *scratch = &comparison->scratch;
	struct node *modules, *folder;
	int r;

	if (resolve_path(scratch, "/lib/modules/.", true, &modules) < 0 &&
	    resolve_path(scratch, "/usr/lib/modules/.", true, &modules) < 0)
		return 0;
	if (profile_find(&comparison->staleness.touched_folders, modules->path) ||
	    has_lost_a_kernel(&comparison->old))
		known_until_s = INT64_MIN;
	r = scratch->map->backend->list_names(scratch, modules, &releases);
	for (void *name = NULL; r >= 0 && (name = table_next(&releases, name));) {
		char path[MAX_PATH_BYTES + 1];

		snprintf(path, sizeof(path), "%s/%s", modules->path, table_key(name));
		if (table_key(name)[0] != '.' && resolve_path(scratch, path, true, &folder) >= 0 &&
		    folder->file->status.mtime.tv_sec > known_until_s)
			r = add_kernel(comparison, path, table_key(name));
	}
	return r == -EACCES ? 0 : r;
}

int mend_profile(struct comparison *comparison)
{
	int r = follow_changed_links(comparison);

	for (size_t i = 0; r >= 0 && i < comparison->profile->n_entries; i++)
		r = mend_entry(comparison, i);
	if (r >= 0)
		r = mend_new_kernels(comparison, newest_mtime_s(comparison->old.list));
	return r < 0 ? r : profile_normalize(&comparison->mended);
}
