/* Turns a profile into a list, one entry at a time. */
#include "fsmap/mapper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "blocklist/guess.h"
#include "blocklist/list_format.h"
#include "blocklist/plan.h"

/* The second succeeds, unless a renamed file cannot be mapped either or the tree is changing. */
#define MAX_TRIALS 8

void build_done(struct build *build)
{
	resolve_done(build);
	table_done(&build->metadata_blocks);
	list_done(&build->list);
	closep(&build->directory_fd);
	closep(&build->file_fd);
}

static uint64_t round_up(uint64_t bytes, uint64_t unit_bytes)
{
	return (bytes + unit_bytes - 1) / unit_bytes * unit_bytes;
}

static int map_range(struct build *build, const struct node *node, struct use_range range)
{
	const struct file_status *status = &node->file->status;
	uint64_t block_bytes =
		status->volume->ext ? status->volume->ext->fs->blocksize : PAGE_BYTES;
	uint64_t start = range.offset_bytes / PAGE_BYTES * PAGE_BYTES;
	uint64_t end = MIN(round_up(range.offset_bytes + range.length_bytes, PAGE_BYTES),
			   round_up(status->size_bytes, block_bytes));
	int r;

	if (S_ISDIR(status->mode))
		return metadata_for_range(build, node->file, range);
	if (!S_ISREG(status->mode) || start >= MIN(end, status->size_bytes))
		return 0;
	range.offset_bytes = start;
	range.length_bytes = end - start;

	/* Data first: on a live system that can allocate blocks, and so change the tree. */
	r = build->map->backend->map_data(build, node, range);
	return r < 0 ? r : metadata_for_range(build, node->file, range);
}

/* A file of another size is another build, in which the used pages have moved. */
static int map_ranges(struct build *build, const struct node *node,
		      const struct profile_entry *entry)
{
	const struct file_change change = { profile_entry_bytes(entry), entry->size_bytes,
					    node->file->status.size_bytes };
	bool is_another_build = S_ISREG(node->file->status.mode) && change.old_size_bytes > 0 &&
				change.old_size_bytes != change.new_size_bytes;
	uint64_t mapped_bytes = 0;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < entry->n_ranges; i++) {
		struct use_range range = entry->ranges[i];

		if (is_another_build) {
			struct guess guess =
				guess_range(&change, range.offset_bytes, range.length_bytes);

			if (guess.start == 0)
				range.first_use_ms = entry->first_use_ms;
			range.offset_bytes = MAX(guess.start, mapped_bytes);
			mapped_bytes = MAX(guess.end, range.offset_bytes);
			range.length_bytes = mapped_bytes - range.offset_bytes;
		}
		if (range.length_bytes > 0)
			r = map_range(build, node, range);
	}
	return r;
}

static int map_entry(struct build *build, const struct profile_entry *entry)
{
	struct use_range whole = { 0, MAX_OFFSET, entry->first_use_ms };
	struct node *node;
	int r;

	build->now_ms = entry->first_use_ms;
	r = resolve_path(build, entry->path,
			 (entry->flags & (USE_WHOLE | USE_WRITTEN)) || entry->n_ranges, &node);
	if (r >= 0 && (entry->flags & USE_CHANGED))
		build->list.files[node->file->index].flags |= FILE_CHANGED;
	if (r >= 0)
		build->placements[entry - build->entries].file = node->file->index;
	if (r >= 0 && (entry->flags & USE_WHOLE) && S_ISDIR(node->file->status.mode) &&
	    build->listener && build->listener->whole_folder)
		build->listener->whole_folder(build->listener->context, entry);
	if (r >= 0 && (entry->flags & USE_WHOLE))
		r = map_range(build, node, whole);
	if (r >= 0)
		r = map_ranges(build, node, entry);
	if (r >= 0 && (entry->flags & USE_WRITTEN)) {
		build->list.files[node->file->index].flags |= FILE_WRITTEN;
		r = metadata_for_writing(build, node->file);
	}
	return r;
}

static int describe(int error, struct fault *fault)
{
	if (error == -E2BIG)
		return fault_set(fault, error,
				 "the list would pass its limit of %u files, %u extents or %u file "
				 "systems",
				 MAX_FILES, MAX_EXTENTS, MAX_FILESYSTEMS);
	if (error == -EFBIG)
		return fault_set(fault, error,
				 "the list would be larger than %s; shorten the profile",
				 SIZE_TEXT(MAX_INPUT_BYTES));
	return fault_from_errno(fault, error);
}

/* One bad path costs only itself. A damaged image cannot be trusted for the others either. */
static int skip_or_fail(const struct build *build, const char *path, int error, struct fault *fault)
{
	const struct fsmap_listener *listener = build->listener;

	if (error_is_shortage(error) || error == -E2BIG)
		return describe(error, fault);
	if (error == -EOPNOTSUPP && build->map->packed)
		return fault_set(fault, error, "%s", build->map->packed->cause);
	if (error == -EUCLEAN && build->map->backend != &live_backend) {
		const struct packed *packed = build->map->packed;
		AUTO_FREE char *escaped = path_escape(path);

		return fault_set(fault, error, "the image is damaged on the way to %.300s (%s); %s",
				 escaped ?: "a file",
				 packed ? packed->cause : build->map->volumes->ext->cause,
				 packed ? "make it again" : "check it with e2fsck");
	}
	if (error != ERROR_LEFT_OUT && listener && listener->skipped)
		listener->skipped(listener->context, path,
				  error == ERROR_NOT_LOCAL ? "Not on a local disk of this root"
							   : strerror(-error));
	return 0;
}

static int compare_first_use(const void *a, const void *b, void *context)
{
	const struct profile_entry *entries = context;
	size_t left = *(const size_t *)a, right = *(const size_t *)b;

	return profile_entry_compare_use(&entries[left], &entries[right]);
}

static int map_entries(struct build *build, const struct profile *profile, struct fault *fault)
{
	AUTO_FREE size_t *order = calloc(profile->n_entries + 1, sizeof(*order));
	const struct fsmap_listener *listener = build->listener;

	if (!order)
		return describe(-ENOMEM, fault);
	for (size_t i = 0; i < profile->n_entries; i++)
		order[i] = i;
	qsort_r(order, profile->n_entries, sizeof(*order), compare_first_use, profile->entries);

	for (size_t i = 0; i < profile->n_entries; i++) {
		const struct profile_entry *entry = &profile->entries[order[i]];
		int r = map_entry(build, entry);

		build->placements[order[i]].error = MIN(r, 0);
		if (r < 0)
			r = skip_or_fail(build, entry->path, r, fault);
		if (r < 0)
			return r;
		if (listener && listener->progress)
			listener->progress(listener->context, i + 1, profile->n_entries);
	}
	return 0;
}

/* Whether a file system has FIEMAP at all shows only once its files were asked. */
static void flag_filesystems_without_addresses(struct list *list)
{
	bool placed[MAX_FILESYSTEMS] = { 0 }, unplaced[MAX_FILESYSTEMS] = { 0 };

	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];
		bool *seen = extent->flags & EXTENT_NO_ADDRESS ? unplaced : placed;

		seen[list_extent_filesystem(list, extent)] = true;
	}
	for (size_t i = 0; i < list->n_filesystems; i++)
		if (unplaced[i] && !placed[i])
			list->filesystems[i].flags |= FS_NO_ADDRESSES;
}

int build_unplanned(struct fsmap *map, const struct profile *profile,
		    const struct fsmap_listener *listener, struct placement *placements,
		    struct list *ret, struct fault *fault)
{
	AUTO(build_done) struct build build = BUILD_OF(map);
	int r;

	build.entries = profile->entries;
	build.placements = placements;
	build.listener = listener;
	r = list_add_filesystem(&build.list, "/", map->volumes->identity);
	if (r < 0)
		return describe(r, fault);
	r = map_entries(&build, profile, fault);
	if (r < 0)
		return r;
	flag_filesystems_without_addresses(&build.list);
	*ret = TAKE_STRUCT(build.list);
	return 0;
}

static bool must_drop_any(const struct trial *trial, enum list_readers readers)
{
	for (size_t i = 0; i < trial->profile->n_entries; i++) {
		int error = trial->placements[i].error;

		if (error == ERROR_LEFT_OUT || (error < 0 && readers == LIST_SHARED))
			return true;
	}
	return false;
}

static uint64_t stored_bytes(const struct list *list)
{
	return sizeof(struct list_header) + list->n_filesystems * sizeof(*list->filesystems) +
	       (uint64_t)list->n_files * sizeof(*list->files) +
	       (uint64_t)list->n_extents * sizeof(*list->extents) + list->strings_bytes +
	       list->profile_bytes;
}

int fsmap_build_list_for(struct fsmap *map, const struct profile *profile,
			 enum list_readers readers, const struct fsmap_listener *listener,
			 struct list *ret, struct fault *fault)
{
	AUTO(profile_done) struct profile kept = { 0 };
	AUTO(list_done) struct list list = { 0 };
	int r;

	/* What is kept is mapped again, so that the list is the one that its own profile gives. */
	for (unsigned n_trials = 1;; n_trials++) {
		AUTO_FREE struct placement *placements =
			calloc(profile->n_entries + 1, sizeof(*placements));
		const struct trial trial = { profile, placements, &list };
		struct profile smaller;

		if (!placements)
			return describe(-ENOMEM, fault);
		r = build_unplanned(map, profile, listener, placements, &list, fault);
		if (r < 0)
			return r;
		r = profile_format(profile, &list.profile, &list.profile_bytes);
		if (r < 0)
			return describe(r, fault);
		if (!must_drop_any(&trial, readers))
			break;
		if (n_trials == MAX_TRIALS)
			return fault_set(fault, -EAGAIN, "its files keep changing; try again");
		r = drop_skipped(map, &trial, readers, TAKE_PTR(listener), &smaller);
		if (r < 0)
			return describe(r, fault);
		list_done(&list);
		list = (struct list){ 0 };
		profile_done(&kept);
		kept = smaller;
		profile = &kept;
	}
	r = plan_list(&list);
	if (r >= 0 && stored_bytes(&list) > MAX_INPUT_BYTES)
		r = -EFBIG;
	if (r < 0)
		return describe(r, fault);
	*ret = TAKE_STRUCT(list);
	return 0;
}

int fsmap_build_list(struct fsmap *map, const struct profile *profile,
		     const struct fsmap_listener *listener, struct list *ret, struct fault *fault)
{
	bool is_live =
		map->backend == &live_backend && !(map->volumes->identity.flags & FS_UNBOUND);

	return fsmap_build_list_for(map, profile, is_live ? LIST_PRIVATE : LIST_SHARED, listener,
				    ret, fault);
}
