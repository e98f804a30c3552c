/* Finds the devices and inodes beneath an overlay root, and tells files with one number apart. */
#include "record/layers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "fsmap/aliases.h"

/* With the option xino, an overlay puts the layer's number into an inode number's top bits. */
#define REAL_INODE_MASK (UINT64_MAX >> 8)

bool layers_hold_device(const struct layers *layers, uint64_t device)
{
	for (size_t i = 0; i < layers->n_devices; i++)
		if (layers->devices[i] == device)
			return true;
	return false;
}

static void add_device(struct layers *layers, uint64_t device, bool encrypted)
{
	layers->encrypted |= encrypted;
	if (layers->n_devices < MAX_LAYERS && !layers_hold_device(layers, device))
		layers->devices[layers->n_devices++] = device;
}

static void add_folder(struct layers *layers, const struct mounts *mounts, const char *folder)
{
	const struct mount_info *mount = mounts_find(mounts, folder);

	if (mount->device_path)
		add_device(layers, kernel_device(mount->device), mount->encrypted);
}

struct layers layers_find(const struct mounts *mounts, const struct page_log *log)
{
	struct overlay_reader reader = mount_read_layers(mounts->items);
	struct layers layers = { 0 };
	struct overlay_layer layer;

	if (!mounts->items->overlay_options)
		return layers;
	while (overlay_next_layer(&reader, &layer))
		if (layer.kind == LAYER_LOWER)
			add_folder(&layers, mounts, layer.folder);
	for (size_t i = 0; i < log->n_inodes; i++) {
		uint64_t traced = log->inodes[i].key.device;
		dev_t device = user_device(traced);

		if (major(device) != 0 && !layers_hold_device(&layers, traced) &&
		    !mounts_hold_device(mounts, device))
			add_device(&layers, traced, device_is_encrypted(device));
	}
	add_folder(&layers, mounts, mounts->items->upper_folder ?: "/");
	return layers;
}

/*
 * The overlay's options keep a layer's old path even if the layer has been moved or covered since.
 * dracut's lower layer is covered by the overlay itself, whose mount propagates to it.
 */
static bool is_in_layer(const struct mounts *mounts, const char *path, const char *layer)
{
	char direct[MAX_PATH_BYTES + 1];

	return *layer == '/' && !mounts_are_siblings(mounts_find(mounts, layer), mounts->items) &&
	       (path_is_under(path, layer) ||
		(alias_find_direct(mounts, layer, direct) && path_is_under(path, direct)));
}

bool layers_hold_path(const struct mounts *mounts, const char *path)
{
	struct overlay_reader reader = mount_read_layers(mounts->items);
	struct overlay_layer layer;

	/* A data layer is walked by its own paths, since the overlay hides its inode numbers. */
	while (overlay_next_layer(&reader, &layer))
		if (layer.kind != LAYER_DATA &&
		    is_in_layer(mounts, path,
				layer.kind == LAYER_UPPER ? mounts->items->upper_folder
							  : layer.folder))
			return true;
	return false;
}

struct traced_inode *layers_find_inode(const struct layers *layers, const struct mounts *mounts,
				       const struct page_log *log, const char *path, uint64_t inode)
{
	const char *upper = mounts->items->upper_folder;
	struct traced_inode *named = NULL;
	AUTO_FREE char *copy = NULL;
	struct stat status;

	/* A file that was copied up goes on showing the number of its original. */
	if (upper && path && asprintf(&copy, "%s%s", upper, path) >= 0 && lstat(copy, &status) == 0)
		return page_log_find(
			log, (struct inode_key){ kernel_device(mounts_find(mounts, upper)->device),
						 status.st_ino });
	for (size_t i = 0; i < layers->n_devices; i++) {
		struct traced_inode *traced = page_log_find(
			log, (struct inode_key){ layers->devices[i], inode & REAL_INODE_MASK });

		if (traced && !traced->named)
			return traced;
		named = named ?: traced;
	}
	return named;
}

static int add_own_runs(const struct page_log *log, const struct traced_inode *traced, int fd,
			struct use_range range, struct profile *profile,
			struct profile_entry *entry)
{
	size_t n_pages = range.length_bytes / log->page_bytes;
	AUTO_FREE unsigned char *cached = calloc(n_pages + 1, 1);
	void *map = mmap(NULL, range.length_bytes, PROT_READ, MAP_SHARED, fd,
			 (off_t)range.offset_bytes);
	bool known = cached && map != MAP_FAILED && mincore(map, range.length_bytes, cached) == 0;
	struct use_range run = { .first_use_ms = range.first_use_ms };
	int r = 0;

	if (map != MAP_FAILED)
		munmap(map, range.length_bytes);
	if (!known)
		return profile_add_range(profile, entry, range);
	for (size_t i = 0; r >= 0 && i <= n_pages; i++) {
		uint64_t page = range.offset_bytes / log->page_bytes + i;
		const struct page_chunk *chunk = page_log_find_chunk(log, traced->key, page);
		bool removed =
			chunk && chunk->time_ms[PAGE_REMOVED][page % CHUNK_PAGES] != TIME_UNKNOWN;

		if (i < n_pages && ((cached[i] & 1) || removed)) {
			run.length_bytes += log->page_bytes;
		} else if (run.length_bytes > 0) {
			run.offset_bytes = page * log->page_bytes - run.length_bytes;
			r = profile_add_range(profile, entry, run);
			run.length_bytes = 0;
		}
	}
	return r;
}

int keep_own_pages(const struct page_log *log, const struct traced_inode *traced,
		   const char *real_path, struct profile *profile, struct profile_entry *entry)
{
	AUTO_CLOSE int fd =
		open(real_path, O_RDONLY | O_NOATIME | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE struct use_range *ranges = TAKE_PTR(entry->ranges);
	size_t n_ranges = TAKE(entry->n_ranges, 0);
	int r = 0;

	entry->ranges_capacity = 0;
	profile->n_ranges -= n_ranges;
	for (size_t i = 0; r >= 0 && i < n_ranges; i++)
		r = add_own_runs(log, traced, fd, ranges[i], profile, entry);
	return r;
}
