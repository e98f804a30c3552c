/* Ships a list inside the image that it describes. */
#include "fsmap/mapper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "blocklist/paths.h"
#include "fsmap/hash_tree.h"

/* The first can grow a listed folder or start a bitmap, and so can the second, if it is longer. */
#define MAX_WRITES 4

static int check_writable(const struct fsmap *map, struct fault *fault)
{
	const char *hash_tree;
	struct stat status;
	ext2_filsys fs;

	if (map->backend != &image_backend)
		return fault_set(fault, -EROFS,
				 "erofs and squashfs cannot be written; put the list in the source "
				 "tree as " VENDOR_LIST_PATH ", and pack that");
	if (fstat(map->image.fd, &status) < 0 || !S_ISREG(status.st_mode))
		return fault_set(fault, -EROFS, "it is a device, and only files are written");
	fs = map->volumes->ext->fs;
	hash_tree = hash_tree_find(map->image, ext2fs_blocks_count(fs->super) * fs->blocksize);
	if (hash_tree)
		return fault_set(fault, -EROFS,
				 "the dm-verity hash tree %s would no longer match; embed the list "
				 "before the file system is hashed",
				 hash_tree);
	return 0;
}

static int open_for_writing(const struct fsmap *map, struct fault *fault)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", map->image.fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? fault_from_errno(fault, -errno) : fd;
}

static int store(struct fsmap *map, const void *bytes, size_t n_bytes, struct fault *fault)
{
	AUTO_CLOSE int fd = open_for_writing(map, fault);
	struct region writable = { fd, map->image.offset_bytes, map->image.size_bytes };
	AUTO(ext_freep) struct ext *writer = NULL;
	int r = fd < 0 ? fd : ext_open(writable, EXT_WRITABLE_IMAGE, &writer, fault);

	if (r >= 0)
		r = ext_store(writer, VENDOR_LIST_PATH, bytes, n_bytes, fault);
	if (r < 0)
		return r;
	/* The reader has cached what has just changed. */
	ext_freep(&map->volumes->ext);
	return ext_open(map->image, EXT_IMAGE, &map->volumes->ext, fault);
}

int fsmap_embed_list(struct fsmap *map, const struct profile *profile, struct list *list,
		     struct fault *fault)
{
	AUTO_FREE void *stored = NULL;
	size_t stored_bytes = 0;
	int r = check_writable(map, fault);

	if (r < 0)
		return r;
	for (int n_writes = 0; n_writes <= MAX_WRITES; n_writes++) {
		AUTO_FREE void *bytes = NULL;
		size_t n_bytes;

		r = list_serialize(list, &bytes, &n_bytes);
		if (r < 0)
			return fault_from_errno(fault, r);
		if (stored && n_bytes == stored_bytes && memcmp(bytes, stored, n_bytes) == 0)
			return 0;
		r = store(map, bytes, n_bytes, fault);
		if (r < 0)
			return r;
		free(stored);
		stored = TAKE_PTR(bytes);
		stored_bytes = n_bytes;

		list_done(list);
		*list = (struct list){ 0 };
		r = fsmap_build_list(map, profile, NULL, list, fault);
		if (r < 0)
			return r;
	}
	return fault_set(fault, -ELOOP,
			 "the list changes each time it is stored; leave " VENDOR_LIST_PATH
			 " out of the profile");
}
