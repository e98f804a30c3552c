/* Opening an ext file system, and its inodes. */
#include "fsmap/ext/ext.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "fsmap/disk/ext_mark.h"
#include "fsmap/disk/image_lock.h"

#define OPEN_FLAGS (EXT2_FLAG_64BITS | EXT2_FLAG_SKIP_MMP)

/* libext2fs has a macro for this test, but not under one name in all releases. */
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
		return fault_set(fault, -ENOMEM, "%s", strerror(ENOMEM));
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

static int check_unmarked(struct region region, struct fault *fault)
{
	char super[EXT_SUPER_BYTES];

	if (region_read(region, EXT_SUPER_OFFSET_BYTES, super, sizeof(super)) == 0 &&
	    ext_is_marked(super))
		return fault_set(fault, ERROR_HALF_CHANGED, "a change to it was interrupted");
	return 0;
}

int ext_open(struct region region, enum ext_access access, struct ext **ret, struct fault *fault)
{
	AUTO(ext_freep) struct ext *ext = calloc(1, sizeof(*ext));
	int flags = OPEN_FLAGS, copy_fd, r;
	bool mounted = access == EXT_MOUNTED;
	char fd_name[16], io_options[32];
	errcode_t code;

	if (!ext)
		return refuse_image(EXT2_ET_NO_MEMORY, fault);
	initialize_ext2_error_table();
	ext->mounted = mounted;
	/* The kernel changes a block first and its checksum later. */
	if (mounted)
		flags |= EXT2_FLAG_IGNORE_CSUM_ERRORS;
	r = mounted ? 0 : check_unmarked(region, fault);
	if (r < 0)
		return r;

	/* libext2fs closes the copy, also when it fails. */
	copy_fd = fcntl(region.fd, F_DUPFD_CLOEXEC, 0);
	if (copy_fd < 0)
		return fault_set(fault, -errno, "%s", strerror(errno));
	snprintf(fd_name, sizeof(fd_name), "%d", copy_fd);
	snprintf(io_options, sizeof(io_options), "offset=%" PRIu64, region.offset_bytes);
	code = ext2fs_open2(fd_name, io_options, flags, 0, 0, unixfd_io_manager, &ext->fs);
	if (code)
		return refuse_image(code, fault);

	if (mounted) {
		/* The device's cache is always current, and holds most of what is wanted. */
		io_channel_set_options(ext->fs->io, "cache=off");
		posix_fadvise(region.fd, 0, 0, POSIX_FADV_RANDOM);
	} else {
		r = check_image(ext, region.size_bytes, fault);
		if (r < 0)
			return r;
	}
	*ret = TAKE_PTR(ext);
	return 0;
}

int ext_open_staged(struct image_change *change, struct region region, struct ext **ret,
		    struct fault *fault)
{
	AUTO(ext_freep) struct ext *ext = calloc(1, sizeof(*ext));
	errcode_t code;
	int r = check_unmarked(region, fault);

	if (r < 0)
		return r;
	if (!ext)
		return refuse_image(EXT2_ET_NO_MEMORY, fault);
	initialize_ext2_error_table();
	code = ext_staged_filsys(change, region, OPEN_FLAGS, &ext->fs);
	r = code ? refuse_image(code, fault) : check_image(ext, region.size_bytes, fault);
	if (r < 0)
		return r;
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

/* libext2fs copies all of it, whatever room there is. */
static int check_inline_data(struct ext *ext, const struct ext_inode *inode)
{
	size_t n_bytes;
	int r = ext_translate(ext, ext2fs_inline_data_size(ext->fs, inode->number, &n_bytes));

	if (r >= 0 && n_bytes > ext->fs->blocksize)
		return ext_damaged(ext, "An inode has too much inline data");
	return r;
}

/* The buffer is no smaller than a block or an inode, one of which holds the target. */
static int read_target(struct ext *ext, struct ext_inode *inode, char *buffer)
{
	uint64_t block;
	size_t n_bytes;
	int r;

	if (ext2fs_is_fast_symlink(&inode->fields)) {
		memcpy(buffer, inode->fields.i_block, sizeof(inode->fields.i_block));
		return 0;
	}
	if (inode->fields.i_flags & EXT4_INLINE_DATA_FL) {
		r = check_inline_data(ext, inode);
		if (r < 0)
			return r;
		return ext_translate(ext, ext2fs_inline_data_get(ext->fs, inode->number,
								 &inode->fields, buffer, &n_bytes));
	}
	r = ext_physical_block(ext, inode, 0, &block);
	if (r < 0 || block == 0)
		return r;
	return ext_translate(ext, io_channel_read_blk64(ext->fs->io, block, 1, buffer));
}

int ext_read_link(struct ext *ext, struct ext_inode *inode, char **ret)
{
	AUTO_FREE char *buffer = calloc(1, ext->fs->blocksize);
	uint64_t size_bytes = ext_inode_size_bytes(inode);
	int r;

	if (!buffer)
		return -ENOMEM;
	if (inode->fields.i_flags & EXT4_ENCRYPT_FL)
		return -ENOKEY;
	r = read_target(ext, inode, buffer);
	if (r < 0)
		return r;
	if (size_bytes == 0 || strnlen(buffer, ext->fs->blocksize) < size_bytes)
		return ext_damaged(ext, "A symbolic link has no proper target");
	*ret = strndup(buffer, size_bytes);
	return *ret ? 0 : -ENOMEM;
}

int ext_read_data(struct ext *ext, struct ext_inode *inode, uint64_t offset_bytes, void *buffer,
		  size_t n_bytes)
{
	int r = inode->fields.i_flags & EXT4_INLINE_DATA_FL ? check_inline_data(ext, inode) : 0;
	ext2_file_t file;

	if (inode->fields.i_flags & EXT4_ENCRYPT_FL)
		return -ENOKEY;
	if (n_bytes > UINT_MAX)
		return -EFBIG;
	if (r >= 0)
		r = ext_translate(
			ext, ext2fs_file_open2(ext->fs, inode->number, &inode->fields, 0, &file));
	if (r < 0)
		return r;
	/* Inline data may end before its file does. */
	memset(buffer, 0, n_bytes);
	r = ext_translate(ext, ext2fs_file_llseek(file, offset_bytes, EXT2_SEEK_SET, NULL)
				       ?: ext2fs_file_read(file, buffer, n_bytes, NULL));
	ext2fs_file_close(file);
	return r;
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
