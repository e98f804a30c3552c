/* Changes an ext image in one step: lets its blocks be moved, and stores its list inside it. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "system/paths.h"
#include "fsmap/disk/hash_tree.h"
#include "fsmap/disk/image_lock.h"
#include "fsmap/volumes.h"

/* A write can change the list, by growing a listed folder or initializing a block bitmap. */
#define MAX_WRITES 4

static int check_writable(const struct fsmap *map, const struct image_edit *edit,
			  struct fault *fault)
{
	struct stat status;

	if (!map->volumes->ext && edit->move_blocks)
		return fault_set(fault, -EROFS,
				 "erofs and squashfs cannot be written; for squashfs, 'bootwarm "
				 "export --sort' gives an order to pack the files in");
	if (!map->volumes->ext)
		return fault_set(fault, -EROFS,
				 "erofs and squashfs cannot be written; put the list in the source "
				 "tree as " VENDOR_LIST_PATH ", and pack that");
	if (fstat(map->image.fd, &status) < 0 || !S_ISREG(status.st_mode))
		return fault_set(fault, -EROFS, "it is a device, and only files are written");
	return 0;
}

/* Reopens the file system to see what the change has staged so far, with nothing cached. */
static int reopen(struct fsmap *map, struct image_change *change, struct fault *fault)
{
	ext_freep(&map->volumes->ext);
	return ext_open_staged(change, map->image, &map->volumes->ext, fault);
}

/* Needed before the first write too: another writer may have changed the image. */
static int map_again(struct fsmap *map, const struct profile *profile, struct list *list,
		     struct fault *fault)
{
	list_done(list);
	return fsmap_build_list(map, profile, NULL, list, fault);
}

static int stage_list(struct fsmap *map, struct image_change *change, const struct profile *profile,
		      struct list *list, struct fault *fault)
{
	AUTO_FREE void *stored = NULL;
	size_t stored_bytes = 0;

	for (int n_writes = 0; n_writes <= MAX_WRITES; n_writes++) {
		AUTO_FREE void *bytes = NULL;
		size_t n_bytes;
		int r = map_again(map, profile, list, fault);

		if (r < 0)
			return r;
		r = list_serialize(list, &bytes, &n_bytes);
		if (r < 0)
			return fault_from_errno(fault, r);
		if (stored && n_bytes == stored_bytes && memcmp(bytes, stored, n_bytes) == 0)
			return 0;
		r = ext_store(map->volumes->ext, VENDOR_LIST_PATH, bytes, n_bytes, fault)
			    ?: reopen(map, change, fault);
		if (r < 0)
			return r;
		free(stored);
		stored = TAKE_PTR(bytes);
		stored_bytes = n_bytes;
	}
	return fault_set(fault, -ELOOP,
			 "the list changes each time it is stored; leave " VENDOR_LIST_PATH
			 " out of the profile");
}

static int check_unhashed(const struct fsmap *map, struct fault *fault)
{
	ext2_filsys fs = map->volumes->ext->fs;

	return hash_tree_rule_out(map->image, ext2fs_blocks_count(fs->super) * fs->blocksize,
				  fault);
}

static bool holds_list(const struct fsmap *map)
{
	ext2_ino_t number;

	return ext2fs_namei_follow(map->volumes->ext->fs, EXT2_ROOT_INO, EXT2_ROOT_INO,
				   VENDOR_LIST_PATH, &number) == 0;
}

static int stage_edit(struct fsmap *map, struct image_change *change, const struct profile *profile,
		      const struct image_edit *edit, struct list *list, struct fault *fault)
{
	const char *refusal = ext_why_not_writable(map->volumes->ext);
	int r = 0;

	if (refusal)
		return fault_set(fault, -EROFS, "%s", refusal);
	if (!edit->embeds_list && holds_list(map))
		return fault_set(fault, -EEXIST,
				 "it holds a list, which would no longer fit; give --embed too");
	if (edit->move_blocks)
		r = map_again(map, profile, list, fault)
			    ?: edit->move_blocks(edit->context, map->volumes->ext, list, fault)
				       ?: reopen(map, change, fault);
	if (r < 0)
		return r;
	return edit->embeds_list ? stage_list(map, change, profile, list, fault)
				 : map_again(map, profile, list, fault);
}

int fsmap_edit_image(struct fsmap *map, const struct profile *profile,
		     const struct image_edit *edit, struct list *list, struct fault *fault)
{
	AUTO(image_change_freep) struct image_change *change = NULL;
	struct fault lock_fault;
	struct ext *read_only;
	int r = check_writable(map, edit, fault);

	if (r < 0)
		return r;
	r = image_change_begin(map->image.fd, &change, &lock_fault);
	if (r < 0)
		return fault_set(fault, r, "%s", lock_fault.text);
	probe_identity(map->image, &map->volumes->identity);

	read_only = TAKE_PTR(map->volumes->ext);
	r = reopen(map, change, fault);
	if (r == ERROR_HALF_CHANGED)
		fault_set(fault, r, "%s", lock_fault.text);
	r = r ?: check_unhashed(map, fault) ?: stage_edit(map, change, profile, edit, list, fault);
	ext_freep(&map->volumes->ext);
	map->volumes->ext = read_only;
	return r ?: image_change_commit(change, fault);
}
