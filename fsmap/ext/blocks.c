/* Walks the part of an inode's extent tree or indirect blocks that covers a range. */
#include "fsmap/ext/ext.h"

#include <endian.h>
#include <stdlib.h>

#define MAX_TREE_DEPTH 32 /* as in the kernel */

struct walk {
	struct ext *ext;
	const struct ext_visitor *visitor;
	uint64_t first, end;
	uint64_t n_tree_blocks;
	struct ext_run pending; /* held back, in case the next run continues it */
};

static int flush_run(struct walk *walk)
{
	struct ext_run run = TAKE_STRUCT(walk->pending);

	if (run.n_blocks == 0 || !walk->visitor->run)
		return 0;
	return walk->visitor->run(walk->visitor->context, run);
}

static int add_run(struct walk *walk, uint64_t logical, uint64_t physical, uint64_t n_blocks)
{
	uint64_t first = MAX(logical, walk->first), end = MIN(logical + n_blocks, walk->end);
	struct ext_run *pending = &walk->pending;
	int r;

	if (first >= end)
		return 0;
	r = ext_check_blocks(walk->ext, physical, n_blocks);
	if (r < 0)
		return r;
	if (first < pending->logical_block + pending->n_blocks)
		return ext_damaged(walk->ext, "A file's extents are out of order");

	physical += first - logical;
	if (first == pending->logical_block + pending->n_blocks &&
	    physical == pending->physical_block + pending->n_blocks) {
		pending->n_blocks += end - first;
		return 0;
	}
	r = flush_run(walk);
	*pending = (struct ext_run){ first, physical, end - first };
	return r;
}

static int add_tree_block(struct walk *walk, uint64_t block)
{
	int r = ext_check_blocks(walk->ext, block, 1);

	if (r < 0)
		return r;
	if (++walk->n_tree_blocks > ext2fs_blocks_count(walk->ext->fs->super))
		return ext_damaged(walk->ext, "A file's block map leads back into itself");
	if (!walk->visitor->tree_block)
		return 0;
	return walk->visitor->tree_block(walk->visitor->context, block);
}

/* Walks one pointer of an indirect block map, which covers n_spanned blocks from logical on. */
static int walk_pointer(struct walk *walk, uint32_t block, uint64_t logical, uint64_t n_spanned)
{
	ext2_filsys fs = walk->ext->fs;
	uint64_t n_pointers = EXT2_ADDR_PER_BLOCK(fs->super), n_each = n_spanned / n_pointers;
	AUTO_FREE uint32_t *pointers = NULL;
	int r;

	if (block == 0 || logical >= walk->end || logical + n_spanned <= walk->first)
		return 0;
	if (n_spanned == 1)
		return add_run(walk, logical, block, 1);

	r = add_tree_block(walk, block);
	if (r < 0 || (n_each == 1 && !walk->visitor->run))
		return r;
	pointers = malloc(fs->blocksize);
	if (!pointers)
		return -ENOMEM;
	r = ext_translate(walk->ext, io_channel_read_blk64(fs->io, block, 1, pointers));
	for (uint64_t i = 0; r >= 0 && i < n_pointers; i++)
		r = walk_pointer(walk, le32toh(pointers[i]), logical + i * n_each, n_each);
	return r;
}

static int walk_block_map(struct walk *walk, const struct ext_inode *inode)
{
	uint64_t logical = 0, n_spanned = 1;
	int r = 0;

	for (unsigned i = 0; r >= 0 && i < EXT2_N_BLOCKS; i++) {
		if (i >= EXT2_NDIR_BLOCKS)
			n_spanned *= EXT2_ADDR_PER_BLOCK(walk->ext->fs->super);
		r = walk_pointer(walk, inode->fields.i_block[i], logical, n_spanned);
		logical += n_spanned;
	}
	return r;
}

/* Enters a node of the extent tree with the given move, and walks its entries. */
static int walk_node(struct walk *walk, ext2_extent_handle_t handle, int move, unsigned depth)
{
	struct ext2fs_extent entry;

	if (depth > MAX_TREE_DEPTH)
		return ext_damaged(walk->ext, "An extent tree is too deep");

	for (bool is_first = true;; is_first = false, move = EXT2_EXTENT_NEXT_SIB) {
		errcode_t code = ext2fs_extent_get(handle, move, &entry);
		int r = 0;

		if (code)
			return code == EXT2_ET_EXTENT_NO_NEXT ? 0 : ext_translate(walk->ext, code);
		/* The kernel enters the first child even for a hole that lies before it. */
		if (entry.e_lblk >= walk->end && !is_first)
			return 0;

		if (entry.e_flags & EXT2_EXTENT_FLAGS_LEAF) {
			if (!(entry.e_flags & EXT2_EXTENT_FLAGS_UNINIT))
				r = add_run(walk, entry.e_lblk, entry.e_pblk, entry.e_len);
		} else if (entry.e_lblk + entry.e_len > walk->first) {
			r = add_tree_block(walk, entry.e_pblk);
			if (r >= 0)
				r = walk_node(walk, handle, EXT2_EXTENT_DOWN, depth + 1);
			if (r >= 0)
				r = ext_translate(
					walk->ext,
					ext2fs_extent_get(handle, EXT2_EXTENT_UP, &entry));
		}
		if (r < 0)
			return r;
	}
}

static int walk_extent_tree(struct walk *walk, struct ext_inode *inode)
{
	ext2_extent_handle_t handle;
	int r;

	r = ext_translate(walk->ext, ext2fs_extent_open2(walk->ext->fs, inode->number,
							 &inode->fields, &handle));
	if (r < 0)
		return r;
	r = walk_node(walk, handle, EXT2_EXTENT_ROOT, 0);
	ext2fs_extent_free(handle);
	return r;
}

/* False if i_block holds inline data, a symlink's target or a device number instead. */
static bool has_block_map(struct ext_inode *inode)
{
	struct ext2_inode *fields = &inode->fields;

	if (fields->i_flags & EXT4_INLINE_DATA_FL)
		return false;
	if (LINUX_S_ISLNK(fields->i_mode))
		return !ext2fs_is_fast_symlink(fields);
	return LINUX_S_ISREG(fields->i_mode) || LINUX_S_ISDIR(fields->i_mode);
}

/* Avoids libext2fs's iterator, which reads the whole tree even of a large, barely used file. */
int ext_walk(struct ext *ext, struct ext_inode *inode, uint64_t first, uint64_t end,
	     const struct ext_visitor *visitor)
{
	struct walk walk = {
		.ext = ext,
		.visitor = visitor,
		.first = first,
		.end = MIN(end, ext_inode_n_blocks(ext, inode)),
	};
	int r;

	if (walk.first >= walk.end || !has_block_map(inode))
		return 0;
	if (inode->fields.i_flags & EXT4_EXTENTS_FL)
		r = walk_extent_tree(&walk, inode);
	else
		r = walk_block_map(&walk, inode);
	return r < 0 ? r : flush_run(&walk);
}

static int keep_physical_block(void *context, struct ext_run run)
{
	*(uint64_t *)context = run.physical_block;
	return 0;
}

int ext_physical_block(struct ext *ext, struct ext_inode *inode, uint64_t logical_block,
		       uint64_t *ret)
{
	struct ext_visitor visitor = { .run = keep_physical_block, .context = ret };

	*ret = 0;
	return ext_walk(ext, inode, logical_block, logical_block + 1, &visitor);
}
