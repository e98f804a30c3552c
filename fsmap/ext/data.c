/* Reads the contents of regular files and symlinks on ext. */
#include "fsmap/ext/ext.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* libext2fs copies all inline data without checking the buffer's size. */
static int check_inline_data(struct ext *ext, const struct ext_inode *inode)
{
	size_t n_bytes;
	int r = ext_translate(ext, ext2fs_inline_data_size(ext->fs, inode->number, &n_bytes));

	if (r >= 0 && n_bytes > ext->fs->blocksize)
		return ext_damaged(ext, "An inode has too much inline data");
	return r;
}

/* The buffer is one block, which is enough for a target in a block or in the inode. */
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
