/* Adds data extents to a list, and works out which ext metadata blocks each step reads. */
#include "fsmap/extents.h"

#include <sys/stat.h>

/* The most block bitmaps to list. A large disk has so many that reading all delays the boot. */
#define MAX_BITMAPS 128

int build_add_data(struct build *build, const struct file *file, struct use_range wanted,
		   uint64_t offset_bytes, uint64_t physical_bytes, uint64_t length_bytes)
{
	uint64_t end = MIN(offset_bytes + length_bytes, wanted.offset_bytes + wanted.length_bytes);
	bool has_address = physical_bytes != NO_ADDRESS;

	for (uint64_t at = MAX(offset_bytes, wanted.offset_bytes); at < end;
	     at += MAX_EXTENT_BYTES) {
		struct list_extent extent = {
			.physical_bytes = has_address ? physical_bytes + (at - offset_bytes) : 0,
			.offset_bytes = at,
			.length_bytes = MIN(end - at, MAX_EXTENT_BYTES),
			.file = file->index,
			.first_use_ms = wanted.first_use_ms,
			.kind = EXTENT_DATA,
			.flags = has_address ? 0 : EXTENT_NO_ADDRESS,
		};
		int r = list_add_extent(&build->list, extent);

		if (r < 0)
			return r;
	}
	return 0;
}

/* The file that needs some metadata blocks, and the time at which it first does. */
struct need {
	struct build *build;
	const struct file *file;
	struct ext *ext;
	uint32_t first_use_ms;
};

static struct need need_now(struct build *build, const struct file *file)
{
	return (struct need){ build, file, file->status.volume->ext, build->now_ms };
}

static int ignore_damage_if_mounted(const struct need *need, int r)
{
	return r == -EUCLEAN && need->ext->mounted ? 0 : r;
}

/* Many files share a block. Listing it once keeps a large profile within the limit on extents. */
static int add_block(void *context, uint64_t block)
{
	const struct need *need = context;
	struct list *list = &need->build->list;
	uint64_t key[] = { list->files[need->file->index].filesystem, block };
	uint32_t *index = table_find(&need->build->metadata_blocks, key, sizeof(key));
	struct list_extent extent = {
		.physical_bytes = block * need->ext->fs->blocksize,
		.length_bytes = need->ext->fs->blocksize,
		.file = need->file->index,
		.first_use_ms = need->first_use_ms,
		.kind = EXTENT_METADATA,
	};
	int r;

	if (index) {
		if (extent.first_use_ms < list->extents[*index].first_use_ms)
			list->extents[*index] = extent;
		return 0;
	}
	r = ext_check_blocks(need->ext, block, 1);
	if (r >= 0)
		r = list_add_extent(list, extent);
	if (r < 0)
		return r;
	index = table_add(&need->build->metadata_blocks, key, sizeof(key), sizeof(*index));
	if (!index)
		return -ENOMEM;
	*index = r;
	return 0;
}

static int add_block_if_any(struct need *need, uint64_t block)
{
	return block ? add_block(need, block) : 0;
}

static int add_run(void *context, struct ext_run run)
{
	int r = 0;

	for (uint64_t i = 0; r >= 0 && i < run.n_blocks; i++)
		r = add_block(context, run.physical_block + i);
	return r;
}

/* Adds the tree blocks that map a range, and for a directory or symlink the range's own blocks. */
static int add_logical_blocks(void *context, uint64_t first, uint64_t end)
{
	struct need *need = context;
	struct ext_visitor visitor = {
		.tree_block = add_block,
		.run = S_ISREG(need->file->status.mode) ? NULL : add_run,
		.context = need,
	};
	struct ext_inode inode;
	int r = ext_read_inode(need->ext, need->file->status.inode, &inode);

	return r < 0 ? r : ext_walk(need->ext, &inode, first, end, &visitor);
}

static int add_inode_table_block(struct need *need, uint64_t inode)
{
	uint64_t address;
	int r = ext_inode_address(need->ext, inode, &address);

	return r < 0 ? r : add_block(need, address / need->ext->fs->blocksize);
}

int metadata_for_inode(struct build *build, const struct file *file)
{
	struct need need = need_now(build, file);
	struct ext_inode inode;
	int r;

	if (!need.ext)
		return 0;
	r = add_inode_table_block(&need, file->status.inode);
	if (r >= 0)
		r = ext_read_inode(need.ext, file->status.inode, &inode);
	if (r < 0)
		return ignore_damage_if_mounted(&need, r);

	build->list.files[file->index].generation = inode.fields.i_generation;
	r = add_block_if_any(&need, ext2fs_file_acl_block(need.ext->fs, &inode.fields));
	if (r >= 0 && S_ISLNK(file->status.mode))
		r = add_logical_blocks(&need, 0, 1);
	return ignore_damage_if_mounted(&need, r);
}

int metadata_for_lookup(struct build *build, struct node *node)
{
	struct file *parent = node->parent->file;
	struct need need = need_now(build, parent);
	struct ext_lookup_listener listener = { add_logical_blocks, &need };
	int r = 0;

	if (!need.ext)
		return 0;
	if (!parent->directory)
		r = ext_directory_open(need.ext, parent->status.inode, &parent->directory);
	if (r >= 0)
		r = ext_directory_find(parent->directory, node->name, &listener,
				       &node->entry_inode);

	/* The kernel also reads the inode that a mount hides, which is no file of the list. */
	if (r >= 0 && node->entry_inode && fsmap_has_mount(build->map, node->path))
		r = add_inode_table_block(&need, node->entry_inode);
	return ignore_damage_if_mounted(&need, r);
}

int metadata_for_range(struct build *build, const struct file *file, struct use_range range)
{
	struct need need = need_now(build, file);
	uint64_t first, end;

	if (!need.ext)
		return 0;
	need.first_use_ms = range.first_use_ms;
	first = range.offset_bytes / need.ext->fs->blocksize;
	end = ext2fs_div64_ceil(range.offset_bytes + range.length_bytes, need.ext->fs->blocksize);
	return ignore_damage_if_mounted(&need, add_logical_blocks(&need, first, end));
}

static int add_bitmap_for_appending(struct need *need)
{
	struct ext_inode inode;
	uint64_t n_blocks, block;
	int r;

	r = ext_read_inode(need->ext, need->file->status.inode, &inode);
	if (r < 0)
		return r;
	n_blocks = ext_inode_n_blocks(need->ext, &inode);
	if (n_blocks == 0)
		return 0;
	r = add_logical_blocks(need, n_blocks - 1, n_blocks);
	if (r >= 0)
		r = ext_physical_block(need->ext, &inode, n_blocks - 1, &block);
	if (r < 0 || block == 0)
		return r;
	return add_block_if_any(
		need, ext_block_bitmap(need->ext, ext2fs_group_of_blk2(need->ext->fs, block)));
}

/* A writable ext4 loads every block bitmap in use, and the boot's reads queue behind them. */
static int add_bitmaps_in_use(struct need *need)
{
	bool *listed =
		&need->build->has_bitmaps[need->build->list.files[need->file->index].filesystem];
	unsigned n_bitmaps = 0;
	int r = 0;

	if (TAKE(*listed, true))
		return 0;
	for (dgrp_t group = 0;
	     r >= 0 && group < need->ext->fs->group_desc_count && n_bitmaps < MAX_BITMAPS;
	     group++) {
		uint64_t block = ext2fs_bg_free_blocks_count(need->ext->fs, group)
					 ? ext_block_bitmap(need->ext, group)
					 : 0;

		n_bitmaps += block != 0;
		r = add_block_if_any(need, block);
	}
	return r;
}

/* Adds the bitmaps that the allocator searches first, since a write waits for them. */
int metadata_for_writing(struct build *build, const struct file *file)
{
	struct need need = need_now(build, file);
	dgrp_t group;
	int r;

	if (!need.ext)
		return 0;
	group = ext2fs_group_of_ino(need.ext->fs, file->status.inode);
	/* A mounted file system may have grown since it was opened. */
	if (group >= need.ext->fs->group_desc_count)
		return 0;
	r = add_block_if_any(&need, ext_block_bitmap(need.ext, group));
	if (r >= 0)
		r = add_block_if_any(&need, ext_inode_bitmap(need.ext, group));
	if (r >= 0)
		r = add_bitmap_for_appending(&need);
	if (r >= 0 && ext2fs_has_feature_flex_bg(need.ext->fs->super))
		r = add_bitmaps_in_use(&need);
	return ignore_damage_if_mounted(&need, r);
}
