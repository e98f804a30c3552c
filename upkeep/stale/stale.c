/* Finds what is stale by mapping the profile again, so that no second mapper can disagree. */
#include "upkeep/stale/comparison.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "blocklist/plan.h"

void staleness_done(struct staleness *staleness)
{
	for (size_t i = 0; i < staleness->n_entries; i++) {
		free(staleness->entries[i].path);
		free(staleness->entries[i].successor);
	}
	free(staleness->entries);
	profile_done(&staleness->touched_folders);
	*staleness = (struct staleness){ 0 };
}

int staleness_add(struct staleness *staleness, const char *path, enum stale_cause cause,
		  const struct file_summary *summary)
{
	const char *successor = summary ? summary->successor : NULL;
	struct stale_entry *entry;

	if (ARRAY_RESERVE(staleness->entries, staleness->capacity, staleness->n_entries + 1) < 0)
		return -ENOMEM;
	entry = &staleness->entries[staleness->n_entries++];
	*entry = (struct stale_entry){ .path = strdup(path),
				       .successor = successor ? strdup(successor) : NULL,
				       .listed_bytes = summary ? summary->data_bytes : 0,
				       .cause = cause };
	return entry->path && (entry->successor || !successor) ? 0 : -ENOMEM;
}

void comparison_done(struct comparison *comparison)
{
	successors_done(comparison);
	table_done(&comparison->emptiness);
	build_done(&comparison->scratch);
	table_done(&comparison->old.indexes);
	table_done(&comparison->new.indexes);
	free(comparison->old.summaries);
	free(comparison->new.summaries);
	free(comparison->placements);
	profile_done(&comparison->mended);
	staleness_done(&comparison->staleness);
	staleness_done(&comparison->indirect);
}

int mapping_find(const struct mapping *mapping, const char *path)
{
	const int *index = table_find(&mapping->indexes, path, strlen(path));

	return index ? *index : -ENOENT;
}

int mapping_index(struct mapping *mapping, const struct list *list)
{
	mapping->list = list;
	mapping->summaries = calloc(list->n_files + 1, sizeof(*mapping->summaries));
	if (!mapping->summaries)
		return -ENOMEM;
	for (size_t i = 0; i < list->n_files; i++) {
		const char *path = list_file_path(list, i);
		int *index;

		if (mapping_find(mapping, path) >= 0)
			continue;
		index = table_add(&mapping->indexes, path, strlen(path), sizeof(*index));
		if (!index)
			return -ENOMEM;
		*index = i;
	}
	return 0;
}

static uint64_t scramble(uint64_t number)
{
	for (int round = 0; round < 2; round++)
		number = ((number ^ number >> 29) + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return number;
}

static void sum_up_data(struct mapping *mapping)
{
	for (size_t i = 0; i < mapping->list->n_extents; i++) {
		const struct list_extent *extent = &mapping->list->extents[i];
		struct file_summary *summary = &mapping->summaries[extent->file];
		uint64_t shift = extent->physical_bytes - extent->offset_bytes;

		if (extent->kind != EXTENT_DATA)
			continue;
		summary->data_bytes += extent->length_bytes;
		summary->offsets += scramble(extent->offset_bytes + extent->length_bytes) -
				    scramble(extent->offset_bytes);
		/* Not linear in the shift, or two moves could cancel out. */
		if (extent->physical_bytes)
			summary->places += extent->length_bytes / 512 * (shift ^ shift >> 9) *
					   ((shift >> 9) * UINT64_C(0x9e3779b97f4a7c15) | 1);
	}
}

struct place {
	uint64_t filesystem, start, end;
};

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return COMPARE(a->filesystem, b->filesystem) ?: (a->start >= b->end) - (a->end <= b->start);
}

static struct place place_of(unsigned filesystem, const struct list_extent *extent)
{
	return (struct place){ filesystem, extent->physical_bytes,
			       extent->physical_bytes + extent->length_bytes };
}

/* Before the new list is merged, each of its blocks still names a file that it serves. */
static int find_unlisted_metadata(struct comparison *comparison)
{
	const struct list *old = comparison->old.list, *new = comparison->new.list;
	AUTO_FREE struct place *listed = calloc(old->n_extents + 1, sizeof(*listed));
	size_t n_listed = 0, n_needed = 0;

	if (!listed)
		return -ENOMEM;
	for (const struct list_extent *at = old->extents; at < old->extents + old->n_extents; at++)
		if (at->kind == EXTENT_METADATA)
			listed[n_listed++] = place_of(list_extent_filesystem(old, at), at);
	qsort(listed, n_listed, sizeof(*listed), compare_places);

	for (const struct list_extent *at = new->extents; at < new->extents + new->n_extents;
	     at++) {
		struct place needed;
		int file;

		if (at->kind != EXTENT_METADATA)
			continue;
		n_needed++;
		file = mapping_find(&comparison->old, list_file_path(new, at->file));
		if (file < 0)
			continue;
		needed = place_of(old->files[file].filesystem, at);
		if (!bsearch(&needed, listed, n_listed, sizeof(*listed), compare_places))
			comparison->old.summaries[file].cause = STALE_METADATA;
	}
	comparison->staleness.loses_metadata = n_listed > 0 && n_needed == 0;
	return 0;
}

bool is_on_absent_filesystem(const struct comparison *comparison, const char *path)
{
	const struct mounts *mounts = &comparison->scratch.map->mounts;
	const struct list *old = comparison->old.list;

	for (size_t i = 1; i < old->n_filesystems; i++) {
		const char *mount_point = old->strings + old->filesystems[i].mount_point;

		if (path_is_under(path, mount_point) &&
		    (mounts->n_items == 0 ||
		     strcmp(mounts_find(mounts, mount_point)->mount_point, mount_point) != 0))
			return true;
	}
	return false;
}

static enum stale_cause judge_missing_file(struct comparison *comparison, size_t index)
{
	const char *path = list_file_path(comparison->old.list, index);
	struct node *node;
	int r = resolve_path(&comparison->scratch, path, false, &node);

	if (r < 0)
		return error_means_gone(r) ? STALE_GONE : STALE_NOT;
	comparison->old.summaries[index].is_unreached = true;
	/* A path that is no entry was only on the way to one, whose own change is reported. */
	return profile_find(comparison->profile, path) ? STALE_ELSEWHERE : STALE_NOT;
}

static bool is_bound(const struct list *list, const struct list_file *file)
{
	return !(list->filesystems[file->filesystem].flags & FS_UNBOUND);
}

/* An unbound list's link has a checksum of its target for a generation, or 0 if unknown. */
static bool has_other_target(struct comparison *comparison, size_t index)
{
	const struct list_file *old = &comparison->old.list->files[index];
	uint32_t checksum;
	struct node *link;

	if (old->type != FILE_SYMLINK || old->generation == 0 ||
	    resolve_path(&comparison->scratch, list_file_path(comparison->old.list, index), false,
			 &link) < 0)
		return false;
	checksum = link_checksum(&comparison->scratch, link);
	return checksum != 0 && checksum != old->generation;
}

/* With no inodes or times to go by, a change shows in where the profile's paths now lead. */
static bool is_reached_otherwise(struct comparison *comparison, size_t old_index, size_t new_index)
{
	const struct list_file *old = &comparison->old.list->files[old_index];
	const struct list_file *new = &comparison->new.list->files[new_index];

	if (has_other_target(comparison, old_index))
		return true;
	if (old->type != FILE_REGULAR || is_bound(comparison->new.list, new))
		return false;
	return comparison->old.summaries[old_index].offsets !=
		       comparison->new.summaries[new_index].offsets ||
	       (old->first_use_ms != TIME_UNKNOWN && old->first_use_ms != new->first_use_ms);
}

static enum stale_cause judge_file(struct comparison *comparison, size_t old_index,
				   size_t new_index)
{
	const struct file_summary *was = &comparison->old.summaries[old_index];
	const struct file_summary *is = &comparison->new.summaries[new_index];
	const struct list_file *old = &comparison->old.list->files[old_index];
	const struct list_file *new = &comparison->new.list->files[new_index];
	bool bound = is_bound(comparison->old.list, old);

	if (old->type != new->type)
		return STALE_KIND;
	if (old->flags & FILE_WRITTEN)
		return STALE_NOT;
	if (bound && old->inode != new->inode)
		return STALE_REPLACED;
	if (bound && old->generation && new->generation && old->generation != new->generation)
		return STALE_REUSED;
	if (old->type == FILE_REGULAR && new->size_bytes < old->size_bytes)
		return STALE_CUT_SHORT;
	if (old->type != FILE_DIRECTORY && old->type != FILE_SPECIAL &&
	    (old->size_bytes != new->size_bytes || (bound && old->mtime_ns != new->mtime_ns)))
		return STALE_REWRITTEN;
	if (!bound)
		return is_reached_otherwise(comparison, old_index, new_index) ? STALE_ELSEWHERE
									      : STALE_NOT;
	if (was->places != is->places || was->data_bytes != is->data_bytes)
		return STALE_MOVED;
	return was->cause;
}

static int judge_files(struct comparison *comparison)
{
	const struct list *old = comparison->old.list, *new = comparison->new.list;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < old->n_files; i++) {
		const struct list_file *file = &old->files[i];
		enum stale_cause *cause = &comparison->old.summaries[i].cause;
		const char *path = list_file_path(old, i);
		int match = mapping_find(&comparison->new, path);

		if (is_on_absent_filesystem(comparison, path) &&
		    (match < 0 || file->type == FILE_DIRECTORY)) {
			*cause = STALE_NOT;
			continue;
		}
		*cause = match < 0 ? judge_missing_file(comparison, i)
				   : judge_file(comparison, i, match);
		if (match >= 0 && file->type == FILE_DIRECTORY && is_bound(old, file) &&
		    !(file->flags & FILE_WRITTEN) && file->mtime_ns != new->files[match].mtime_ns)
			r = profile_add(&comparison->staleness.touched_folders, path, 0,
					TIME_UNKNOWN, NULL);
	}
	return r < 0 ? r : profile_normalize(&comparison->staleness.touched_folders);
}

static enum stale_cause judge_root(const struct list_filesystem *old,
				   const struct list_filesystem *new)
{
	static const uint8_t unknown[FS_UUID_BYTES];

	if ((old->flags & FS_UNBOUND) && !(new->flags &FS_UNBOUND))
		return STALE_UNBOUND;
	if (memcmp(old->uuid, unknown, FS_UUID_BYTES) == 0 ||
	    memcmp(new->uuid, unknown, FS_UUID_BYTES) == 0)
		return STALE_NOT;
	return memcmp(old->uuid, new->uuid, FS_UUID_BYTES) == 0 ? STALE_NOT : STALE_FILESYSTEM;
}

static int compare_entries(const void *left, const void *right)
{
	const struct stale_entry *a = left, *b = right;

	return strcmp(a->path, b->path) ?: COMPARE(a->cause, b->cause);
}

static int gather_indirect_entries(struct comparison *comparison)
{
	const struct list *old = comparison->old.list;
	struct staleness *staleness = &comparison->staleness;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < comparison->indirect.n_entries; i++) {
		const struct stale_entry *entry = &comparison->indirect.entries[i];
		const struct file_summary summary = { .data_bytes = entry->listed_bytes,
						      .successor = entry->successor };

		r = staleness_add(staleness, entry->path, entry->cause, &summary);
	}
	/* A path that cannot be read reaches nothing, and that is no change. */
	for (size_t i = 0; r >= 0 && staleness->n_unchecked == 0 && i < old->n_files; i++)
		if (comparison->old.summaries[i].is_unreached)
			r = staleness_add(staleness, list_file_path(old, i), STALE_ELSEWHERE,
					  &comparison->old.summaries[i]);
	return r;
}

static int gather_entries(struct comparison *comparison)
{
	const struct list *old = comparison->old.list, *new = comparison->new.list;
	enum stale_cause root_cause = judge_root(old->filesystems, new->filesystems);
	struct staleness *staleness = &comparison->staleness;
	int r = root_cause ? staleness_add(staleness, "/", root_cause, NULL) : 0;

	for (size_t i = 0; r >= 0 && i < old->n_files; i++) {
		const struct file_summary *summary = &comparison->old.summaries[i];

		if (summary->cause)
			r = staleness_add(staleness, list_file_path(old, i), summary->cause,
					  summary);
	}
	for (size_t i = 0; r >= 0 && i < new->n_files; i++)
		if (mapping_find(&comparison->old, list_file_path(new, i)) < 0)
			r = staleness_add(staleness, list_file_path(new, i), STALE_UNMAPPED, NULL);
	if (r >= 0 && staleness->n_entries == 0)
		r = gather_indirect_entries(comparison);
	if (r >= 0 && staleness->n_entries > 1)
		qsort(staleness->entries, staleness->n_entries, sizeof(*staleness->entries),
		      compare_entries);
	return r;
}

static int compare_lists(struct comparison *comparison, const struct list *old, struct list *new)
{
	int r = mapping_index(&comparison->old, old);

	if (r >= 0)
		r = mapping_index(&comparison->new, new);
	if (r >= 0)
		r = find_unlisted_metadata(comparison);
	if (r >= 0)
		r = plan_merge(new);
	if (r < 0)
		return r;
	sum_up_data(&comparison->old);
	sum_up_data(&comparison->new);

	r = judge_files(comparison);
	if (r >= 0)
		r = mend_profile(comparison);
	if (r < 0)
		return r;
	count_files(comparison);
	return gather_entries(comparison);
}

int fsmap_find_stale(struct fsmap *map, const struct list *list, struct list_kind kind,
		     struct profile *profile, struct staleness *ret, struct fault *fault)
{
	AUTO(list_done) struct list new = { 0 };
	AUTO(comparison_done)
	struct comparison comparison = {
		.profile = profile,
		.learns = kind.learns,
		.readers = kind.readers,
		.placements = calloc(profile->n_entries + 1, sizeof(struct placement)),
		.scratch = BUILD_OF(map),
	};
	int r;

	if ((map->volumes->identity.flags & FS_UNBOUND) && !(list->filesystems->flags & FS_UNBOUND))
		return fault_set(fault, -EINVAL,
				 "the list was made for a file system, and this is only a folder "
				 "in one; give its mount point, or its image");
	if (!comparison.placements)
		return fault_set(fault, -ENOMEM, "%s", strerror(ENOMEM));
	r = build_unplanned(map, profile, NULL, comparison.placements, &new, fault);
	if (r < 0)
		return r;
	r = list_add_filesystem(&comparison.scratch.list, "/", map->volumes->identity);
	if (r >= 0)
		r = compare_lists(&comparison, list, &new);
	if (r < 0)
		return fault_set(fault, r, "%s", strerror(-r));

	profile_done(profile);
	*profile = TAKE_STRUCT(comparison.mended);
	*ret = TAKE_STRUCT(comparison.staleness);
	return 0;
}
