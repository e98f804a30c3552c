/* Copies an inode's blocks to their targets, and rewrites its extent tree or its block map. */
#include "gather/ext_move.h"

#include <stdlib.h>
#include <string.h>

struct inode_move {
	ext2_filsys fs;
	const struct block_move *moves, *end;
	uint64_t next_logical; /* the blocks before it have been visited */
	uint64_t tree_goal;
	char *buffer; /* a block */
	errcode_t code;
	/* The leaves of the new extent tree. */
	struct ext2fs_extent *leaves;
	size_t n_leaves, leaves_capacity;
};

static void inode_move_done(struct inode_move *move)
{
	free(move->buffer);
	free(move->leaves);
}

/* Erased, since images are shipped compressed and would otherwise hold the data twice. */
static errcode_t release(struct inode_move *move, blk64_t block)
{
	memset(move->buffer, 0, move->fs->blocksize);
	ext2fs_block_alloc_stats2(move->fs, block, -1);
	return io_channel_write_blk64(move->fs->io, block, 1, move->buffer);
}

static errcode_t relocate(struct inode_move *move, blk64_t *block, blk64_t target)
{
	errcode_t code = io_channel_read_blk64(move->fs->io, *block, 1, move->buffer)
				 ?: io_channel_write_blk64(move->fs->io, target, 1, move->buffer)
					    ?: release(move, *block);

	*block = target;
	return code;
}

/* Frees the targets before a logical block, which holes left unused. Returns its own, or 0. */
static blk64_t take_target(struct inode_move *move, uint64_t logical)
{
	uint64_t first = TAKE(move->next_logical, logical + 1);

	for (; move->moves < move->end; move->moves++) {
		const struct block_move *run = move->moves;
		uint64_t end = run->logical_block + run->n_blocks;

		for (uint64_t at = MAX(first, run->logical_block); at < MIN(logical, end); at++)
			ext2fs_block_alloc_stats2(move->fs,
						  run->target_block + at - run->logical_block, -1);
		if (logical < run->logical_block)
			break;
		if (logical < end)
			return run->target_block + logical - run->logical_block;
	}
	return 0;
}

static errcode_t add_leaf_block(struct inode_move *move, struct ext2fs_extent block)
{
	struct ext2fs_extent *last = move->n_leaves ? &move->leaves[move->n_leaves - 1] : NULL;

	if (last && last->e_flags == block.e_flags && last->e_len < EXT_UNINIT_MAX_LEN &&
	    last->e_lblk + last->e_len == block.e_lblk &&
	    last->e_pblk + last->e_len == block.e_pblk) {
		last->e_len++;
		return 0;
	}
	if (ARRAY_RESERVE(move->leaves, move->leaves_capacity, move->n_leaves + 1) < 0)
		return EXT2_ET_NO_MEMORY;
	move->leaves[move->n_leaves++] = block;
	return 0;
}

static errcode_t move_leaf(struct inode_move *move, const struct ext2fs_extent *leaf)
{
	errcode_t code = 0;

	if (leaf->e_pblk + leaf->e_len > ext2fs_blocks_count(move->fs->super) ||
	    leaf->e_lblk < move->next_logical)
		return EXT2_ET_EXTENT_LEAF_BAD;
	for (uint32_t i = 0; !code && i < leaf->e_len; i++) {
		struct ext2fs_extent block = { leaf->e_pblk + i, leaf->e_lblk + i, 1,
					       leaf->e_flags & EXT2_EXTENT_FLAGS_UNINIT };
		blk64_t target = take_target(move, block.e_lblk);

		code = (target ? relocate(move, &block.e_pblk, target) : 0)
			       ?: add_leaf_block(move, block);
	}
	return code;
}

static void tree_freep(ext2_extent_handle_t *tree)
{
	ext2fs_extent_free(*tree);
}

/* Moves the leaves' blocks, and frees the tree's own. */
static errcode_t take_tree_apart(struct inode_move *move, ext2_ino_t number,
				 struct ext2_inode *inode)
{
	AUTO(tree_freep) ext2_extent_handle_t tree = NULL;
	errcode_t code = ext2fs_extent_open2(move->fs, number, inode, &tree);

	for (int step = EXT2_EXTENT_ROOT; !code; step = EXT2_EXTENT_NEXT) {
		struct ext2fs_extent entry;

		code = ext2fs_extent_get(tree, step, &entry);
		if (code)
			break;
		if (entry.e_flags & EXT2_EXTENT_FLAGS_LEAF)
			code = move_leaf(move, &entry);
		else if (entry.e_flags & EXT2_EXTENT_FLAGS_SECOND_VISIT)
			code = release(move, entry.e_pblk)
				       ?: ext2fs_iblk_sub_blocks(move->fs, inode, 1);
	}
	return code == EXT2_ET_EXTENT_NO_NEXT ? 0 : code;
}

/* libext2fs would put a new tree block beside the inode's group, far from the gathered blocks. */
static errcode_t find_tree_block(ext2_filsys fs, blk64_t goal, blk64_t *ret)
{
	const struct inode_move *move = fs->priv_data;

	(void)goal;
	return ext2fs_new_block2(fs, move->tree_goal, fs->block_map, ret);
}

/* Built anew, since a tree that is edited in place never gets shallower. */
static errcode_t build_tree(struct inode_move *move, ext2_ino_t number, struct ext2_inode *inode)
{
	AUTO(tree_freep) ext2_extent_handle_t tree = NULL;
	errcode_t code;

	memset(inode->i_block, 0, sizeof(inode->i_block));
	code = ext2fs_extent_open2(move->fs, number, inode, &tree);
	move->fs->priv_data = move;
	ext2fs_set_alloc_block_callback(move->fs, find_tree_block, NULL);
	for (size_t i = 0; !code && i < move->n_leaves; i++)
		code = ext2fs_extent_insert(tree, EXT2_EXTENT_INSERT_AFTER, &move->leaves[i])
			       ?: ext2fs_extent_fix_parents(tree);
	ext2fs_set_alloc_block_callback(move->fs, NULL, NULL);
	move->fs->priv_data = NULL;
	return code ?: ext2fs_write_inode(move->fs, number, inode);
}

/* An indirect block has a negative index. */
static int move_mapped_block(ext2_filsys fs, blk64_t *block, e2_blkcnt_t index, blk64_t parent,
			     int offset, void *context)
{
	struct inode_move *move = context;
	blk64_t target = index < 0 ? 0 : take_target(move, index);

	(void)parent, (void)offset;
	if (index < 0 && ext2fs_new_block2(fs, move->tree_goal, NULL, &target) == 0)
		ext2fs_block_alloc_stats2(fs, target, +1);
	if (!target)
		return 0;
	move->code = relocate(move, block, target);
	return move->code ? BLOCK_ABORT : BLOCK_CHANGED;
}

errcode_t ext_move_blocks(ext2_filsys fs, ext2_ino_t number, const struct block_move *moves,
			  size_t n_moves, uint64_t tree_goal)
{
	AUTO(inode_move_done)
	struct inode_move move = { .fs = fs,
				   .moves = moves,
				   .end = moves + n_moves,
				   .tree_goal = tree_goal,
				   .buffer = malloc(fs->blocksize) };
	struct ext2_inode inode;
	errcode_t code = move.buffer ? ext2fs_read_inode(fs, number, &inode) : EXT2_ET_NO_MEMORY;

	if (code)
		return code;
	if (inode.i_flags & EXT4_EXTENTS_FL)
		code = take_tree_apart(&move, number, &inode);
	else
		code = ext2fs_block_iterate3(fs, number, 0, NULL, move_mapped_block, &move)
			       ?: move.code;
	take_target(&move, UINT64_MAX);
	return code ?: inode.i_flags & EXT4_EXTENTS_FL ? build_tree(&move, number, &inode) : 0;
}
