/* Opens an ext file system, and reads its inodes and group descriptors. */
#include "fsmap/ext/ext.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fsmap/disk/ext_mark.h"
#include "fsmap/disk/image_lock.h"

#define OPEN_FLAGS (EXT2_FLAG_64BITS | EXT2_FLAG_SKIP_MMP)

/* Where i_mtime_extra ends. libext2fs's macro for this has a different name in each release. */
#define MTIME_EXTRA_END (offsetof(struct ext2_inode_large, i_mtime_extra) + sizeof(uint32_t))

int ext_damaged(struct ext *ext, const char *cause)
{
	ext->cause = cause;
	return -EUCLEAN;
}

int ext_translate(struct ext *ext, errcode_t code)
{
	if (code == 0)
		return 0;
	if (code == EXT2_ET_NO_MEMORY || code == ENOMEM)
		return -ENOMEM;
	return ext_damaged(ext, error_message(code));
}

int ext_check_blocks(struct ext *ext, uint64_t block, uint64_t n_blocks)
{
	uint64_t n_total = ext2fs_blocks_count(ext->fs->super);

	if (block == 0 || block >= n_total || n_blocks > n_total - block)
		return ext_damaged(ext, "A block lies outside the file system");
	return 0;
}

static int refuse_image(errcode_t code, struct fault *fault)
{
	switch (code) {
	case EXT2_ET_NO_MEMORY:
		return fault_from_errno(fault, -ENOMEM);
	case EXT2_ET_SHORT_READ:
		return fault_set(fault, -EUCLEAN, "it is cut short");
	case EXT2_ET_BAD_MAGIC:
		return fault_set(fault, -EMEDIUMTYPE, "it holds no ext2, ext3 or ext4 file system");
	case EXT2_ET_UNSUPP_FEATURE:
	case EXT2_ET_RO_UNSUPP_FEATURE:
	case EXT2_ET_REV_TOO_HIGH:
		return fault_set(fault, -EOPNOTSUPP, "it has a feature that libext2fs cannot read");
	default:
		return fault_set(fault, -EUCLEAN, "it is damaged (%s); check it with e2fsck",
				 error_message(code));
	}
}

static int check_image(struct ext *ext, uint64_t size_bytes, struct fault *fault)
{
	uint64_t n_blocks = ext2fs_blocks_count(ext->fs->super);
	errcode_t code;

	if (size_bytes / ext->fs->blocksize < n_blocks)
		return fault_set(fault, -EUCLEAN,
				 "it is cut short: it holds %" PRIu64 " of its %" PRIu64 " blocks",
				 size_bytes / ext->fs->blocksize, n_blocks);
	code = ext2fs_check_desc(ext->fs);
	return code ? refuse_image(code, fault) : 0;
}

static int ext_new(struct region region, bool mounted, struct ext **ret, struct fault *fault)
{
	char super[EXT_SUPER_BYTES];

	if (!mounted && region_read(region, EXT_SUPER_OFFSET_BYTES, super, sizeof(super)) == 0 &&
	    ext_is_marked(super))
		return fault_set(fault, ERROR_HALF_CHANGED, "a change to it was interrupted");
	initialize_ext2_error_table();
	*ret = calloc(1, sizeof(**ret));
	return *ret ? 0 : refuse_image(EXT2_ET_NO_MEMORY, fault);
}

int ext_open(struct region region, enum ext_access access, struct ext **ret, struct fault *fault)
{
	AUTO(ext_freep) struct ext *ext = NULL;
	bool mounted = access == EXT_MOUNTED;
	/* While mounted, a block's checksum may lag behind its contents. */
	int flags = OPEN_FLAGS | (mounted ? EXT2_FLAG_IGNORE_CSUM_ERRORS : 0);
	int copy_fd, r = ext_new(region, mounted, &ext, fault);
	char fd_name[16], io_options[32];
	errcode_t code;

	if (!ext)
		return r;
	ext->mounted = mounted;

	/* libext2fs closes the copy, also when it fails. */
	copy_fd = fcntl(region.fd, F_DUPFD_CLOEXEC, 0);
	if (copy_fd < 0)
		return fault_from_errno(fault, -errno);
	snprintf(fd_name, sizeof(fd_name), "%d", copy_fd);
	snprintf(io_options, sizeof(io_options), "offset=%" PRIu64, region.offset_bytes);
	code = ext2fs_open2(fd_name, io_options, flags, 0, 0, unixfd_io_manager, &ext->fs);
	if (code)
		return refuse_image(code, fault);

	if (mounted) {
		/* Bypass libext2fs's cache: the device's is current, and holds most blocks. */
		io_channel_set_options(ext->fs->io, "cache=off");
		posix_fadvise(region.fd, 0, 0, POSIX_FADV_RANDOM);
	} else {
		r = check_image(ext, region.size_bytes, fault);
	}
	if (r == 0)
		*ret = TAKE_PTR(ext);
	return r;
}

int ext_open_staged(struct image_change *change, struct region region, struct ext **ret,
		    struct fault *fault)
{
	AUTO(ext_freep) struct ext *ext = NULL;
	int r = ext_new(region, false, &ext, fault);
	errcode_t code;

	if (!ext)
		return r;
	code = ext_staged_filsys(change, region, OPEN_FLAGS, &ext->fs);
	r = code ? refuse_image(code, fault) : check_image(ext, region.size_bytes, fault);
	if (r < 0)
		return r;
	/* Use the image's last write time, so that the same inputs give the same image. */
	ext->fs->now = ext->fs->super->s_wtime ?: 1;
	*ret = TAKE_PTR(ext);
	return 0;
}

void ext_freep(struct ext **ext)
{
	if (*ext && (*ext)->fs)
		ext2fs_free((*ext)->fs);
	free(TAKE_PTR(*ext));
}

int ext_inode_address(struct ext *ext, uint64_t number, uint64_t *ret)
{
	struct ext2_super_block *super = ext->fs->super;
	uint64_t group = (number - 1) / super->s_inodes_per_group;
	uint64_t index = (number - 1) % super->s_inodes_per_group;

	if (number == 0 || group >= ext->fs->group_desc_count)
		return ext_damaged(ext, "An inode lies outside the file system");
	*ret = ext2fs_inode_table_loc(ext->fs, group) * ext->fs->blocksize +
	       index * EXT2_INODE_SIZE(super);
	return 0;
}

int ext_read_inode(struct ext *ext, uint64_t number, struct ext_inode *ret)
{
	struct ext_inode inode = { .number = number, .large = { 0 } };
	int r;

	if (number > UINT32_MAX)
		return ext_translate(ext, EXT2_ET_BAD_INODE_NUM);
	if (ext->mounted)
		ext2fs_flush_icache(ext->fs);
	r = ext_translate(
		ext, ext2fs_read_inode_full(ext->fs, number, &inode.fields, sizeof(inode.large)));
	if (r < 0)
		return r;
	if (inode.fields.i_links_count == 0)
		return ext_damaged(ext, "A name leads to a deleted inode");
	if (ext_inode_size_bytes(&inode) > MAX_OFFSET / 2)
		return ext_damaged(ext, "An inode has an impossible size");
	*ret = inode;
	return 0;
}

uint64_t ext_inode_size_bytes(const struct ext_inode *inode)
{
	return EXT2_I_SIZE(&inode->fields);
}

uint64_t ext_inode_n_blocks(const struct ext *ext, const struct ext_inode *inode)
{
	return ext2fs_div64_ceil(ext_inode_size_bytes(inode), ext->fs->blocksize);
}

struct timespec ext_inode_mtime(const struct ext *ext, const struct ext_inode *inode)
{
	const struct ext2_inode_large *large = &inode->large;
	struct timespec mtime = { .tv_sec = (int32_t)large->i_mtime };
	size_t used_bytes = EXT2_GOOD_OLD_INODE_SIZE + large->i_extra_isize;

	if (EXT2_INODE_SIZE(ext->fs->super) > EXT2_GOOD_OLD_INODE_SIZE &&
	    used_bytes >= MTIME_EXTRA_END) {
		mtime.tv_sec += (int64_t)(large->i_mtime_extra & EXT4_EPOCH_MASK) << 32;
		mtime.tv_nsec = large->i_mtime_extra >> EXT4_EPOCH_BITS;
	}
	return mtime;
}

static bool is_uninitialized(const struct ext *ext, dgrp_t group, uint16_t flag)
{
	return ext2fs_has_group_desc_csum(ext->fs) && ext2fs_bg_flags_test(ext->fs, group, flag);
}

uint64_t ext_block_bitmap(const struct ext *ext, dgrp_t group)
{
	if (is_uninitialized(ext, group, EXT2_BG_BLOCK_UNINIT))
		return 0;
	return ext2fs_block_bitmap_loc(ext->fs, group);
}

uint64_t ext_inode_bitmap(const struct ext *ext, dgrp_t group)
{
	if (is_uninitialized(ext, group, EXT2_BG_INODE_UNINIT))
		return 0;
	return ext2fs_inode_bitmap_loc(ext->fs, group);
}
