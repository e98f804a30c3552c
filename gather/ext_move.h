/* Moves blocks of one inode in an ext image. After a failure, do not commit the change. */
#pragma once

#include "fsmap/ext/ext.h"

/* Logical blocks, and the blocks that they are to lie in. */
struct block_move {
	uint64_t logical_block, target_block, n_blocks;
};

/*
 * The moves ascend, and their targets are already marked as used. A target that only a hole would
 * fill is freed again. Tree blocks are taken from tree_goal on. The old blocks are erased.
 */
errcode_t ext_move_blocks(ext2_filsys fs, ext2_ino_t number, const struct block_move *moves,
			  size_t n_moves, uint64_t tree_goal);
