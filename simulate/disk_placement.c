#include "simulate/disk_placement.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "blocklist/kernel_modules.h"

/* Made-up folders are spread over this much, as those of an installed system are. */
#define SPREAD_BYTES (16 * GIB)
/* Made-up blocks of metadata lie too far apart to be read together. */
#define METADATA_STRIDE_BYTES MIB
/* No made-up block has this address in the end. */
#define UNPLACED 0

void disk_placement_done(struct disk_placement *layout)
{
	free(layout->list.extents);
	free(layout->data);
	free(layout->first_data);
	*layout = (struct disk_placement){ 0 };
}

static const struct list_extent *data_at(const struct disk_placement *layout, size_t index)
{
	return &layout->list.extents[layout->data[index]];
}

static uint64_t end_in_file(const struct list_extent *extent)
{
	return extent->offset_bytes + extent->length_bytes;
}

uint64_t disk_placement_file_bytes(const struct disk_placement *layout, uint32_t file)
{
	uint64_t n_bytes = MIN(layout->list.files[file].size_bytes, MAX_OFFSET);
	size_t end = layout->first_data[file + 1];

	if (end > layout->first_data[file])
		n_bytes = MAX(n_bytes, end_in_file(data_at(layout, end - 1)));
	return (n_bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

/* Where an extent's share of its file begins: on a page halfway from the one before. */
static uint64_t border_before(const struct disk_placement *layout, size_t index)
{
	const struct list_extent *extent = data_at(layout, index);
	uint64_t from_bytes = MIN(end_in_file(data_at(layout, index - 1)), extent->offset_bytes);
	uint64_t half_bytes = (extent->offset_bytes - from_bytes) / 2 / PAGE_BYTES * PAGE_BYTES;

	return extent->offset_bytes - MIN(half_bytes, extent->physical_bytes);
}

uint64_t disk_placement_locate(const struct disk_placement *layout, uint32_t file,
			       uint64_t offset_bytes, uint64_t *ret_length_bytes)
{
	size_t low = layout->first_data[file], end = layout->first_data[file + 1];
	const struct list_extent *nearest;
	uint64_t moved_bytes;

	for (size_t high = end; high - low > 1;) {
		size_t middle = low + (high - low) / 2;

		if (border_before(layout, middle) <= offset_bytes)
			low = middle;
		else
			high = middle;
	}
	nearest = data_at(layout, low);
	*ret_length_bytes =
		(low + 1 < end ? border_before(layout, low + 1) : UINT64_MAX) - offset_bytes;
	moved_bytes = nearest->physical_bytes + offset_bytes;
	return moved_bytes - MIN(nearest->offset_bytes, moved_bytes);
}

static int compare_data(const void *left, const void *right, void *extents)
{
	const struct list_extent *a = (struct list_extent *)extents + *(const uint32_t *)left;
	const struct list_extent *b = (struct list_extent *)extents + *(const uint32_t *)right;

	return COMPARE(a->file, b->file) ?: COMPARE(a->offset_bytes, b->offset_bytes);
}

static void index_data(struct disk_placement *layout)
{
	const struct list *list = &layout->list;
	size_t n_data = 0;

	for (size_t i = 0; i < list->n_extents; i++) {
		if (list->extents[i].kind != EXTENT_DATA)
			continue;
		layout->data[n_data++] = i;
		layout->first_data[list->extents[i].file + 1]++;
	}
	for (size_t file = 0; file < list->n_files; file++)
		layout->first_data[file + 1] += layout->first_data[file];
	qsort_r(layout->data, n_data, sizeof(*layout->data), compare_data, list->extents);
}

/* How much of a path names the folder that the file is, or else lies in. None for the root. */
static size_t folder_bytes(const struct list *list, uint32_t file)
{
	const char *path = list_file_path(list, file);

	return list->files[file].type == FILE_DIRECTORY && path[1]
		       ? strlen(path)
		       : (size_t)(strrchr(path, '/') - path);
}

static int compare_folders(const struct list *list, uint32_t a, uint32_t b)
{
	const char *left = list_file_path(list, a), *right = list_file_path(list, b);
	size_t n_left = folder_bytes(list, a), n_right = folder_bytes(list, b);

	return COMPARE(list->files[a].filesystem, list->files[b].filesystem)
		       ?: memcmp(left, right, MIN(n_left, n_right)) ?: COMPARE(n_left, n_right);
}

static bool is_sorted(const struct list *list, uint32_t file)
{
	return list->filesystems[list->files[file].filesystem].flags & FS_SORTED;
}

/* A list's files are in order of first use, which is how a sorted image holds them. */
static int compare_files(const void *left, const void *right, void *context)
{
	const struct list *list = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	if (list->files[a].filesystem == list->files[b].filesystem && is_sorted(list, a))
		return COMPARE(a, b);
	return compare_folders(list, a, b)
		       ?: strcmp(list_file_path(list, a), list_file_path(list, b));
}

static bool lacks_address(const struct list *list, const struct list_extent *extent)
{
	return (extent->flags & EXTENT_NO_ADDRESS) ||
	       (list->filesystems[list_extent_filesystem(list, extent)].flags & FS_NO_ADDRESSES);
}

/* Returns the room that the file takes, which is none if it had its addresses. */
static uint64_t place_file(struct disk_placement *layout, uint32_t file, uint64_t start_bytes)
{
	bool placed = false;

	for (size_t i = layout->first_data[file]; i < layout->first_data[file + 1]; i++) {
		struct list_extent *extent = &layout->list.extents[layout->data[i]];

		if (!lacks_address(&layout->list, extent))
			continue;
		extent->physical_bytes = start_bytes + extent->offset_bytes;
		layout->made_up_addresses = placed = true;
	}
	return placed ? disk_placement_file_bytes(layout, file) : 0;
}

/* Each file lies in one piece, next to the others of its folder. */
static int make_up_addresses(struct disk_placement *layout)
{
	struct list *list = &layout->list;
	AUTO_FREE uint32_t *files = calloc(list->n_files + 1, sizeof(*files));
	uint64_t end_bytes[MAX_FILESYSTEMS] = { 0 };
	size_t n_files = 0, n_folders = 1;

	if (!files)
		return -ENOMEM;
	for (size_t file = 0; file < list->n_files; file++) {
		n_folders += list->files[file].type == FILE_DIRECTORY;
		if (layout->first_data[file + 1] > layout->first_data[file])
			files[n_files++] = file;
	}
	qsort_r(files, n_files, sizeof(*files), compare_files, list);
	for (size_t i = 0; i < n_files; i++) {
		uint64_t *at_bytes = &end_bytes[list->files[files[i]].filesystem];

		if (*at_bytes > 0 && !is_sorted(list, files[i]) &&
		    compare_folders(list, files[i - 1], files[i]) != 0)
			*at_bytes += SPREAD_BYTES / PAGE_BYTES / n_folders * PAGE_BYTES;
		*at_bytes += place_file(layout, files[i], *at_bytes);
	}
	return 0;
}

/* A block for each folder stands in for its entries and their inodes. */
static void make_up_metadata(const struct list *list, struct disk_placement *layout)
{
	bool listed[MAX_FILESYSTEMS] = { 0 };

	for (size_t i = 0; i < list->n_extents; i++)
		listed[list_extent_filesystem(list, &list->extents[i])] |=
			list->extents[i].kind == EXTENT_METADATA;
	for (size_t i = 0; list->n_extents > 0 && i < list->n_files; i++) {
		const struct list_file *file = &list->files[i];

		if (file->type != FILE_DIRECTORY || listed[file->filesystem])
			continue;
		layout->made_up_metadata[file->filesystem] = true;
		layout->list.extents[layout->list.n_extents++] =
			(struct list_extent){ .length_bytes = PAGE_BYTES,
					      .file = i,
					      .first_use_ms = file->first_use_ms,
					      .kind = EXTENT_METADATA };
	}
}

/* Within a folder the order stays, so its made-up block comes before its data. */
static int compare_by_folder(const void *left, const void *right, void *context)
{
	const struct list *list = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return compare_folders(list, list->extents[a].file, list->extents[b].file) ?: COMPARE(a, b);
}

static int compare_by_address(const void *left, const void *right, void *context)
{
	const struct list *list = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct list_extent *one = &list->extents[a], *other = &list->extents[b];
	int order = COMPARE(list_extent_filesystem(list, one), list_extent_filesystem(list, other));

	return order ?: COMPARE(one->physical_bytes, other->physical_bytes) ?: COMPARE(a, b);
}

/* Moves each placed block up until it is clear of the one before. The order is scratch space. */
static void spread_metadata(struct list *list, size_t n_made_up, uint32_t *order)
{
	uint64_t free_bytes[MAX_FILESYSTEMS] = { 0 };

	for (size_t i = 0; i < n_made_up; i++)
		order[i] = i;
	qsort_r(order, n_made_up, sizeof(*order), compare_by_address, list);
	for (size_t i = 0; i < n_made_up; i++) {
		struct list_extent *block = &list->extents[order[i]];
		uint64_t *at_bytes = &free_bytes[list_extent_filesystem(list, block)];

		if (block->physical_bytes == UNPLACED)
			continue;
		block->physical_bytes = MAX(block->physical_bytes, *at_bytes);
		*at_bytes = block->physical_bytes + PAGE_BYTES + METADATA_STRIDE_BYTES;
	}
}

/* Data offers a place beyond it, and a made-up block takes the latest on its file system. */
static void give_or_take_place(const struct list *list, struct list_extent *extent,
			       uint64_t near_bytes[MAX_FILESYSTEMS])
{
	uint64_t *near = &near_bytes[list_extent_filesystem(list, extent)];

	if (extent->kind == EXTENT_DATA)
		*near = extent->physical_bytes + extent->length_bytes + METADATA_STRIDE_BYTES;
	else
		extent->physical_bytes = *near;
}

/* A folder with no data at a known address goes by the next in order of paths, or by the last. */
static int place_metadata_near_files(struct list *list, size_t n_made_up)
{
	AUTO_FREE uint32_t *order = calloc(list->n_extents + 1, sizeof(*order));
	uint64_t near_bytes[MAX_FILESYSTEMS] = { UNPLACED };
	size_t n = 0;

	if (!order)
		return -ENOMEM;
	for (size_t i = 0; n_made_up > 0 && i < list->n_extents; i++)
		if (i < n_made_up || (list->extents[i].kind == EXTENT_DATA &&
				      !lacks_address(list, &list->extents[i])))
			order[n++] = i;
	qsort_r(order, n, sizeof(*order), compare_by_folder, list);
	/* Going forwards finds the last data, from which the way back starts. */
	for (size_t i = 0; i < n; i++)
		give_or_take_place(list, &list->extents[order[i]], near_bytes);
	for (size_t i = n; i-- > 0;)
		give_or_take_place(list, &list->extents[order[i]], near_bytes);
	spread_metadata(list, n_made_up, order);
	return 0;
}

/* Metadata with no place yet follows its file system's data, and each of those the one before. */
static void put_on_one_disk(struct list *list, size_t n_made_up)
{
	uint64_t start_bytes[MAX_FILESYSTEMS + 1] = { 0 }, *end_bytes = start_bytes + 1;

	for (size_t i = list->n_extents; i-- > 0;) {
		struct list_extent *extent = &list->extents[i];
		uint64_t *end = &end_bytes[list_extent_filesystem(list, extent)];

		if (i < n_made_up && extent->physical_bytes == UNPLACED)
			extent->physical_bytes = *end + METADATA_STRIDE_BYTES;
		*end = MAX(*end, extent->physical_bytes + extent->length_bytes);
	}
	for (size_t i = 0; i < list->n_filesystems; i++)
		end_bytes[i] += start_bytes[i];
	for (size_t i = 0; i < list->n_extents; i++)
		list->extents[i].physical_bytes +=
			start_bytes[list_extent_filesystem(list, &list->extents[i])];
}

int disk_placement_make(const struct list *list, const char *kernel_release,
			struct disk_placement *ret)
{
	AUTO(disk_placement_done)
	struct disk_placement layout = { .list = *list, .kernel_release = kernel_release };
	size_t n_made_up;

	layout.list.n_extents = 0;
	layout.list.extents = calloc(list->n_files + list->n_extents + 1, sizeof(*list->extents));
	layout.data = calloc(list->n_extents + 1, sizeof(*layout.data));
	layout.first_data = calloc(list->n_files + 1, sizeof(*layout.first_data));
	if (!layout.list.extents || !layout.data || !layout.first_data)
		return -ENOMEM;

	make_up_metadata(list, &layout);
	n_made_up = layout.list.n_extents;
	/* The replayer reads the metadata of every kernel, since a block may serve several. */
	for (size_t i = 0; i < list->n_extents; i++)
		if (list->extents[i].kind == EXTENT_METADATA ||
		    !file_is_another_kernels(list, list->extents[i].file, kernel_release))
			layout.list.extents[layout.list.n_extents++] = list->extents[i];
	index_data(&layout);
	if (make_up_addresses(&layout) < 0 ||
	    place_metadata_near_files(&layout.list, n_made_up) < 0)
		return -ENOMEM;
	put_on_one_disk(&layout.list, n_made_up);
	*ret = TAKE_STRUCT(layout);
	return 0;
}
