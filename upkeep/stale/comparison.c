/* Judges each file of a list by its identity, its size and time, and where its blocks lie. */
#include "upkeep/stale/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "blocklist/plan.h"

void comparison_done(struct comparison *comparison)
{
	table_done(&comparison->remapped.by_path);
	free(comparison->old_files);
	free(comparison->new_files);
	free(comparison->results);
	renames_done(&comparison->renames);
	table_done(&comparison->folder_is_empty);
	staleness_done(&comparison->staleness);
	staleness_done(&comparison->indirect);
}

static uint64_t scramble(uint64_t number)
{
	for (int round = 0; round < 2; round++)
		number = ((number ^ number >> 29) + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return number;
}

static void sum_up_data(const struct list *list, struct file_summary *summaries)
{
	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];
		struct file_summary *summary = &summaries[extent->file];
		uint64_t shift = extent->physical_bytes - extent->offset_bytes;

		if (extent->kind != EXTENT_DATA)
			continue;
		summary->data_bytes += extent->length_bytes;
		summary->offset_sum += scramble(extent->offset_bytes + extent->length_bytes) -
				       scramble(extent->offset_bytes);
		/* Hash the shift, so that two moves cannot cancel out in the sum. */
		if (extent->physical_bytes)
			summary->address_sum += extent->length_bytes / 512 * (shift ^ shift >> 9) *
						((shift >> 9) * UINT64_C(0x9e3779b97f4a7c15) | 1);
	}
}

struct disk_range {
	uint64_t filesystem, start, end;
};

/* Ranges that overlap compare equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct disk_range *a = left, *b = right;

	return COMPARE(a->filesystem, b->filesystem) ?: (a->start >= b->end) - (a->end <= b->start);
}

static struct disk_range range_of(unsigned filesystem, const struct list_extent *extent)
{
	return (struct disk_range){ filesystem, extent->physical_bytes,
				    extent->physical_bytes + extent->length_bytes };
}

/*
 * Marks the files that need a metadata block which the old list lacks. This must come before the
 * remapped list is merged, while each block still names a file that needs it.
 */
static int find_unlisted_metadata(struct comparison *comparison)
{
	const struct list *old = comparison->renames.old.list,
			  *remapped = comparison->remapped.list;
	AUTO_FREE struct disk_range *listed = calloc(old->n_extents + 1, sizeof(*listed));
	size_t n_listed = 0, n_needed = 0;

	if (!listed)
		return -ENOMEM;
	for (const struct list_extent *at = old->extents; at < old->extents + old->n_extents; at++)
		if (at->kind == EXTENT_METADATA)
			listed[n_listed++] = range_of(list_extent_filesystem(old, at), at);
	qsort(listed, n_listed, sizeof(*listed), compare_ranges);

	for (const struct list_extent *at = remapped->extents;
	     at < remapped->extents + remapped->n_extents; at++) {
		struct disk_range needed;
		int file;

		if (at->kind != EXTENT_METADATA)
			continue;
		n_needed++;
		file = list_index_find(&comparison->renames.old,
				       list_file_path(remapped, at->file));
		if (file < 0)
			continue;
		needed = range_of(old->files[file].filesystem, at);
		if (!bsearch(&needed, listed, n_listed, sizeof(*listed), compare_ranges))
			comparison->old_files[file].cause = STALE_METADATA;
	}
	comparison->staleness.loses_metadata = n_listed > 0 && n_needed == 0;
	return 0;
}

bool is_on_absent_filesystem(const struct comparison *comparison, const char *path)
{
	const struct list *old = comparison->renames.old.list;

	for (size_t i = 1; i < old->n_filesystems; i++) {
		const char *mount_point = old->strings + old->filesystems[i].mount_point;

		if (path_is_under(path, mount_point) &&
		    !fsmap_has_mount(comparison->renames.scratch.map, mount_point))
			return true;
	}
	return false;
}

static enum stale_cause judge_missing_file(struct comparison *comparison, size_t index)
{
	const char *path = list_file_path(comparison->renames.old.list, index);
	struct node *node;
	int r = resolve_path(&comparison->renames.scratch, path, false, &node);

	if (r < 0)
		return error_means_gone(r) ? STALE_GONE : STALE_NOT;
	comparison->old_files[index].is_unreached = true;
	/* Skip a path that only led to an entry: that entry shows the change itself. */
	return profile_find(comparison->renames.profile, path) ? STALE_ELSEWHERE : STALE_NOT;
}

static bool is_bound(const struct list *list, const struct list_file *file)
{
	return !(list->filesystems[file->filesystem].flags & FS_UNBOUND);
}

/* In an unbound list a symlink's generation is a checksum of its target, or 0 if unknown. */
static bool has_other_target(struct build *scratch, const char *path, const struct list_file *old)
{
	uint32_t checksum;
	struct node *link;

	if (old->generation == 0 || resolve_path(scratch, path, false, &link) < 0)
		return false;
	checksum = link_checksum(scratch, link);
	return checksum != 0 && checksum != old->generation;
}

static enum stale_cause judge_file(struct comparison *comparison, size_t old_index,
				   size_t new_index)
{
	const struct file_summary *was = &comparison->old_files[old_index];
	const struct file_summary *is = &comparison->new_files[new_index];
	const struct list_file *old = &comparison->renames.old.list->files[old_index];
	const struct list_file *remapped = &comparison->remapped.list->files[new_index];
	const char *path = list_file_path(comparison->renames.old.list, old_index);
	bool bound = is_bound(comparison->renames.old.list, old);

	if (old->type != remapped->type)
		return STALE_KIND;
	if (old->flags & FILE_WRITTEN)
		return STALE_NOT;
	if (bound && old->inode != remapped->inode)
		return STALE_REPLACED;
	if (bound && old->generation && remapped->generation &&
	    old->generation != remapped->generation)
		return STALE_REUSED;
	if (old->type == FILE_REGULAR && remapped->size_bytes < old->size_bytes)
		return STALE_CUT_SHORT;
	if (old->type != FILE_DIRECTORY && old->type != FILE_SPECIAL &&
	    (old->size_bytes != remapped->size_bytes ||
	     (bound && old->mtime_ns != remapped->mtime_ns)))
		return STALE_REWRITTEN;
	if (!bound) {
		/* With no inodes or times, a change shows in where the profile's paths now lead. */
		bool differs = false;

		if (old->type == FILE_SYMLINK)
			differs = has_other_target(&comparison->renames.scratch, path, old);
		else if (old->type == FILE_REGULAR &&
			 !is_bound(comparison->remapped.list, remapped))
			differs = was->offset_sum != is->offset_sum ||
				  (old->first_use_ms != TIME_UNKNOWN &&
				   old->first_use_ms != remapped->first_use_ms);
		return differs ? STALE_ELSEWHERE : STALE_NOT;
	}
	if (was->address_sum != is->address_sum || was->data_bytes != is->data_bytes)
		return STALE_MOVED;
	return was->cause;
}

static int judge_files(struct comparison *comparison)
{
	const struct list *old = comparison->renames.old.list,
			  *remapped = comparison->remapped.list;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < old->n_files; i++) {
		const struct list_file *file = &old->files[i];
		enum stale_cause *cause = &comparison->old_files[i].cause;
		const char *path = list_file_path(old, i);
		int match = list_index_find(&comparison->remapped, path);

		if (is_on_absent_filesystem(comparison, path) &&
		    (match < 0 || file->type == FILE_DIRECTORY)) {
			*cause = STALE_NOT;
			continue;
		}
		*cause = match < 0 ? judge_missing_file(comparison, i)
				   : judge_file(comparison, i, match);
		if (match >= 0 && file->type == FILE_DIRECTORY && is_bound(old, file) &&
		    !(file->flags & FILE_WRITTEN) &&
		    file->mtime_ns != remapped->files[match].mtime_ns)
			r = profile_add(&comparison->staleness.touched_folders, path, 0,
					TIME_UNKNOWN, NULL);
	}
	return r < 0 ? r : profile_normalize(&comparison->staleness.touched_folders);
}

int compare_lists(struct comparison *comparison, const struct list *old, struct list *remapped)
{
	int r;

	comparison->old_files = calloc(old->n_files + 1, sizeof(struct file_summary));
	comparison->new_files = calloc(remapped->n_files + 1, sizeof(struct file_summary));
	if (!comparison->old_files || !comparison->new_files ||
	    list_index_init(&comparison->renames.old, old) < 0 ||
	    list_index_init(&comparison->remapped, remapped) < 0)
		return -ENOMEM;
	r = find_unlisted_metadata(comparison) ?: plan_merge(remapped);
	if (r < 0)
		return r;
	sum_up_data(old, comparison->old_files);
	sum_up_data(remapped, comparison->new_files);
	return judge_files(comparison);
}
