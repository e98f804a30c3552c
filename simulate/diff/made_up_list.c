/* Tells a profile's files from its folders, and turns their ranges into extents with no address. */
#include "simulate/diff/made_up_list.h"

#include <stdlib.h>

#include "base/range.h"
#include "blocklist/plan.h"

struct maker {
	const struct profile *profile;
	const struct size_hints *hints;
	bool has_reads;
	struct list list;
	struct table folders; /* keys: those in the list */
	struct missing_sizes *missing;
};

static void maker_done(struct maker *maker)
{
	list_done(&maker->list);
	table_done(&maker->folders);
}

static const struct list_file *hinted_file(const struct maker *maker, const char *path)
{
	int file = list_index_find(&maker->hints->list, path);

	return file < 0 ? NULL : &maker->hints->list.list->files[file];
}

static bool is_file(const struct maker *maker, const struct profile_entry *entry)
{
	const struct list_file *hint = hinted_file(maker, entry->path);

	if (entry->size_bytes > 0)
		return true;
	if (hint && hint->type != FILE_SYMLINK)
		return hint->type == FILE_REGULAR;
	/* A recording with reads gives each file a size, unless the boot wrote to it. */
	if (maker->has_reads && entry->first_use_ms != TIME_UNKNOWN && entry->n_reads == 0 &&
	    !(entry->flags & (USE_WRITTEN | USE_SEEN)) && entry->n_ranges > 0)
		return false;
	return !profile_has_child(maker->profile, entry->path) &&
	       !profile_has_child(maker->hints->profile, entry->path);
}

static uint64_t end_of_ranges(const struct profile_entry *entry)
{
	const struct use_range *last = entry->n_ranges ? &entry->ranges[entry->n_ranges - 1] : NULL;

	return last ? last->offset_bytes + last->length_bytes : 0;
}

/* The size that the other side gives a file, or MAX_OFFSET. */
static uint64_t hinted_size(const struct maker *maker, const struct profile_entry *entry)
{
	const struct profile_entry *other = profile_find(maker->hints->profile, entry->path);
	const struct list_file *hint = hinted_file(maker, entry->path);

	if (hint && hint->type == FILE_REGULAR)
		return MIN(hint->size_bytes, MAX_OFFSET);
	return other && other->size_bytes > 0 && (entry->flags & USE_WHOLE) ? other->size_bytes
									    : MAX_OFFSET;
}

/* A range past the old file's end shows a growth, unless the old list was asked for it too. */
static bool has_outgrown(const struct maker *maker, const struct profile_entry *entry,
			 uint64_t old_size_bytes)
{
	const uint64_t *asked =
		table_find(&maker->hints->asked_ends, entry->path, strlen(entry->path));

	return end_of_ranges(entry) > round_up(MAX(old_size_bytes, asked ? *asked : 0), PAGE_BYTES);
}

/* MAX_OFFSET if it is unknown. */
static uint64_t size_of(const struct maker *maker, const struct profile_entry *entry)
{
	uint64_t hinted = hinted_size(maker, entry);

	if (entry->size_bytes > 0)
		return entry->size_bytes;
	return maker->hints->is_old && has_outgrown(maker, entry, hinted) ? MAX_OFFSET : hinted;
}

static int add_folders(struct maker *maker, const struct profile_entry *entry)
{
	const struct list_file folder = { .first_use_ms = entry->first_use_ms,
					  .type = FILE_DIRECTORY };
	int r = 0;

	for (const char *slash = entry->path; r >= 0 && slash; slash = strchr(slash + 1, '/')) {
		size_t n_bytes = MAX(slash - entry->path, 1);
		char path[MAX_PATH_BYTES + 1];

		if (table_find(&maker->folders, entry->path, n_bytes))
			continue;
		*(char *)mempcpy(path, entry->path, n_bytes) = '\0';
		r = table_add_key(&maker->folders, path, n_bytes)
			    ?: list_add_file(&maker->list, path, folder);
	}
	return r;
}

static int add_range(struct list *list, uint32_t file, uint64_t size_bytes, struct use_range range)
{
	uint64_t end =
		round_up(MIN(range.offset_bytes + range.length_bytes, size_bytes), PAGE_BYTES);
	int r = 0;

	for (uint64_t at = round_down(range.offset_bytes, PAGE_BYTES); r >= 0 && at < end;
	     at += MAX_EXTENT_BYTES)
		r = list_add_extent(
			list, (struct list_extent){ .offset_bytes = at,
						    .length_bytes = MIN(end - at, MAX_EXTENT_BYTES),
						    .file = file,
						    .first_use_ms = range.first_use_ms,
						    .kind = EXTENT_DATA,
						    .flags = EXTENT_NO_ADDRESS });
	return r;
}

static int add_file(struct maker *maker, const struct profile_entry *entry)
{
	uint64_t size_bytes = size_of(maker, entry);
	bool has_size = size_bytes < MAX_OFFSET;
	struct use_range whole = { 0, has_size ? size_bytes : PAGE_BYTES, entry->first_use_ms };
	const struct list_file listed = { .size_bytes = has_size ? size_bytes : 0,
					  .first_use_ms = entry->first_use_ms };
	int r = add_folders(maker, entry), file;

	r = file = r < 0 ? r : list_add_file(&maker->list, entry->path, listed);
	if (r >= 0 && (entry->flags & USE_WHOLE))
		r = add_range(&maker->list, file, size_bytes, whole);
	if (r >= 0 && (entry->flags & USE_WHOLE) && !has_size)
		r = table_add_key(&maker->missing->unsized, entry->path, strlen(entry->path));
	maker->missing->n_borrowed +=
		(entry->flags & USE_WHOLE) && has_size && size_bytes > 0 && entry->size_bytes == 0;
	for (size_t i = 0; r >= 0 && i < entry->n_ranges; i++)
		r = add_range(&maker->list, file, size_bytes, entry->ranges[i]);
	return r;
}

int made_up_list(const struct profile *profile, const struct size_hints *hints, struct list *ret,
		 struct missing_sizes *missing)
{
	AUTO(maker_done) struct maker maker = { profile, hints, .missing = missing };
	AUTO_FREE size_t *order = profile_order_of_use(profile);
	int r = list_add_filesystem(
		&maker.list, "/",
		(struct list_filesystem){ .flags = FS_UNBOUND | FS_NO_ADDRESSES });

	if (!order)
		return -ENOMEM;
	for (size_t i = 0; i < profile->n_entries; i++)
		maker.has_reads |= profile->entries[i].n_reads > 0;
	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++) {
		const struct profile_entry *entry = &profile->entries[order[i]];

		if (profile_entry_has_data(entry) && is_file(&maker, entry))
			r = add_file(&maker, entry);
	}
	if (r >= 0)
		r = plan_list(&maker.list);
	if (r >= 0)
		*ret = TAKE_STRUCT(maker.list);
	return r;
}

static int note_asked_end(struct table *asked_ends, const struct profile_entry *entry)
{
	uint64_t *end = table_add(asked_ends, entry->path, strlen(entry->path), sizeof(*end));

	if (!end)
		return -ENOMEM;
	*end = end_of_ranges(entry);
	return 0;
}

int profile_as_mapped(struct size_hints *hints, struct profile *ret, struct fault *fault)
{
	AUTO(profile_done) struct profile profile = { 0 };
	const struct list_index *index = &hints->list;
	const struct list *list = index->list;
	int r = profile_parse(&profile, list->profile ?: "", list->profile_bytes, fault);

	if (r < 0)
		return r;
	r = profile_normalize(&profile);
	for (size_t i = 0; r >= 0 && i < profile.n_entries; i++) {
		struct profile_entry *entry = &profile.entries[i];
		int file = list_index_find(index, entry->path);

		if (file < 0 || list->files[file].type == FILE_SYMLINK)
			continue;
		if (end_of_ranges(entry) > list->files[file].size_bytes)
			r = note_asked_end(&hints->asked_ends, entry);
		profile.n_ranges -= TAKE(entry->n_ranges, 0);
		entry->flags &= ~USE_WHOLE;
		if (list->files[file].type == FILE_REGULAR)
			entry->size_bytes = MIN(list->files[file].size_bytes, MAX_OFFSET);
	}
	for (size_t i = 0; r >= 0 && i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];
		struct profile_entry *entry =
			profile_find(&profile, list_file_path(list, extent->file));

		if (entry && extent->kind == EXTENT_DATA)
			r = profile_add_range(&profile, entry,
					      (struct use_range){ extent->offset_bytes,
								  extent->length_bytes,
								  extent->first_use_ms });
	}
	if (r >= 0)
		r = profile_normalize(&profile);
	if (r < 0)
		return fault_from_errno(fault, r);
	*ret = TAKE_STRUCT(profile);
	return 0;
}
