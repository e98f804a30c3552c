/* Claims the blocks of every group and inode. A damaged image may still be marked as clean. */
#include "gather/ext_check.h"

struct claims {
	ext2_filsys fs;
	ext2fs_block_bitmap claimed;
	ext2_inode_scan scan;
	bool has_conflict;
};

static void claims_done(struct claims *claims)
{
	ext2fs_close_inode_scan(claims->scan);
	ext2fs_free_block_bitmap(claims->claimed);
}

static bool is_in_use(ext2_filsys fs, blk64_t block)
{
	return block >= fs->super->s_first_data_block && block < ext2fs_blocks_count(fs->super) &&
	       ext2fs_test_block_bitmap2(fs->block_map, block);
}

static void claim(struct claims *claims, blk64_t block)
{
	claims->has_conflict |=
		!is_in_use(claims->fs, block) || ext2fs_mark_block_bitmap2(claims->claimed, block);
}

static int claim_mapped_block(ext2_filsys fs, blk64_t *block, e2_blkcnt_t index, blk64_t parent,
			      int offset, void *context)
{
	struct claims *claims = context;

	(void)fs, (void)index, (void)parent, (void)offset;
	claim(claims, *block);
	return claims->has_conflict ? BLOCK_ABORT : 0;
}

static void claim_groups(struct claims *claims)
{
	ext2_filsys fs = claims->fs;

	for (dgrp_t group = 0; group < fs->group_desc_count; group++) {
		ext2fs_reserve_super_and_bgd(fs, group, claims->claimed);
		claim(claims, ext2fs_block_bitmap_loc(fs, group));
		claim(claims, ext2fs_inode_bitmap_loc(fs, group));
		for (blk64_t i = 0; i < fs->inode_blocks_per_group; i++)
			claim(claims, ext2fs_inode_table_loc(fs, group) + i);
	}
}

static errcode_t claim_inodes(struct claims *claims)
{
	ext2_filsys fs = claims->fs;
	errcode_t code = ext2fs_open_inode_scan(fs, 0, &claims->scan);

	while (!code && !claims->has_conflict) {
		struct ext2_inode inode;
		ext2_ino_t number;
		blk64_t attributes;

		code = ext2fs_get_next_inode(claims->scan, &number, &inode);
		if (code || number == 0)
			break;
		/* The resize inode maps blocks that the groups have claimed. */
		if (inode.i_links_count == 0 || number == EXT2_RESIZE_INO)
			continue;
		/* Inodes may share a block of attributes. */
		attributes = ext2fs_file_acl_block(fs, &inode);
		claims->has_conflict |= attributes && !is_in_use(fs, attributes);
		if (ext2fs_inode_has_valid_blocks2(fs, &inode))
			code = ext2fs_block_iterate3(fs, number, BLOCK_FLAG_READ_ONLY, NULL,
						     claim_mapped_block, claims);
	}
	return code;
}

int ext_check_owners(struct ext *ext)
{
	AUTO(claims_done) struct claims claims = { .fs = ext->fs };
	errcode_t code = ext2fs_allocate_block_bitmap(ext->fs, "claimed blocks", &claims.claimed);

	if (!code) {
		claim_groups(&claims);
		code = claim_inodes(&claims);
	}
	return claims.has_conflict
		       ? ext_damaged(ext, "A block has two owners, or is marked as free")
		       : ext_translate(ext, code);
}
