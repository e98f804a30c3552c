/* Lets libext2fs read and write a change to an image, in place of the image itself. */
#include "fsmap/ext/ext.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct staged_channel {
	struct struct_io_channel channel;
	struct image_change *change;
	struct region region;
};

static struct struct_io_manager staged_io_manager;

/* libext2fs hands a manager nothing but a name, so that is the address of a channel to copy. */
static errcode_t staged_open(const char *name, int flags, io_channel *ret)
{
	struct staged_channel *staged;
	void *model;

	(void)flags;
	if (sscanf(name, "%p", &model) != 1)
		return EXT2_ET_BAD_DEVICE_NAME;
	staged = malloc(sizeof(*staged));
	if (!staged)
		return EXT2_ET_NO_MEMORY;
	*staged = *(struct staged_channel *)model;
	staged->channel = (struct struct_io_channel){
		.magic = EXT2_ET_MAGIC_IO_CHANNEL,
		.manager = &staged_io_manager,
		.block_size = EXT2_MIN_BLOCK_SIZE,
		.refcount = 1,
		.private_data = staged,
	};
	*ret = &staged->channel;
	return 0;
}

static errcode_t staged_close(io_channel channel)
{
	if (--channel->refcount == 0)
		free(channel->private_data);
	return 0;
}

static errcode_t staged_set_block_size(io_channel channel, int block_bytes)
{
	channel->block_size = block_bytes;
	return 0;
}

/* A negative count is in bytes. False for what lies outside the file system's region. */
static bool locate(io_channel channel, uint64_t block, int64_t count, uint64_t *ret_at,
		   size_t *ret_bytes)
{
	const struct staged_channel *staged = channel->private_data;
	uint64_t at = block * channel->block_size;

	*ret_bytes = count < 0 ? -count : count * channel->block_size;
	*ret_at = staged->region.offset_bytes + at;
	return block <= staged->region.size_bytes / channel->block_size &&
	       region_holds(staged->region, at, *ret_bytes);
}

static errcode_t staged_read(io_channel channel, unsigned long long block, int count, void *buffer)
{
	const struct staged_channel *staged = channel->private_data;
	size_t n_bytes;
	uint64_t at;

	if (!locate(channel, block, count, &at, &n_bytes))
		return EXT2_ET_SHORT_READ;
	return -image_change_read(staged->change, at, buffer, n_bytes);
}

static errcode_t staged_write(io_channel channel, unsigned long long block, int count,
			      const void *bytes)
{
	const struct staged_channel *staged = channel->private_data;
	size_t n_bytes;
	uint64_t at;

	if (!locate(channel, block, count, &at, &n_bytes))
		return EXT2_ET_SHORT_WRITE;
	return -image_change_write(staged->change, at, bytes, n_bytes);
}

static errcode_t staged_read32(io_channel channel, unsigned long block, int count, void *buffer)
{
	return staged_read(channel, block, count, buffer);
}

static errcode_t staged_write32(io_channel channel, unsigned long block, int count,
				const void *bytes)
{
	return staged_write(channel, block, count, bytes);
}

static errcode_t staged_flush(io_channel channel)
{
	(void)channel;
	return 0;
}

static struct struct_io_manager staged_io_manager = {
	.magic = EXT2_ET_MAGIC_IO_MANAGER,
	.name = "bootwarm staged I/O manager",
	.open = staged_open,
	.close = staged_close,
	.set_blksize = staged_set_block_size,
	.read_blk = staged_read32,
	.write_blk = staged_write32,
	.flush = staged_flush,
	.read_blk64 = staged_read,
	.write_blk64 = staged_write,
};

errcode_t ext_staged_filsys(struct image_change *change, struct region region, int flags,
			    ext2_filsys *ret)
{
	struct staged_channel model = { .change = change, .region = region };
	char name[32];

	if (image_change_add_filesystem(change, region.offset_bytes) < 0)
		return EXT2_ET_NO_MEMORY;
	snprintf(name, sizeof(name), "%p", (void *)&model);
	return ext2fs_open2(name, NULL, flags | EXT2_FLAG_RW, 0, 0, &staged_io_manager, ret);
}
