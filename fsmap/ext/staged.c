/* A libext2fs I/O manager that reads and writes a staged image_change instead of the image. */
#include "fsmap/ext/ext.h"

#include <stdio.h>
#include <stdlib.h>

struct staged_channel {
	struct struct_io_channel channel;
	struct image_change *change;
	struct region region;
};

static struct struct_io_manager staged_io_manager;

/* libext2fs passes only a name to open(), so the name is the address of a channel to copy. */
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

/* Reads into buffer, or if that is NULL writes bytes. A negative count is in bytes. */
static errcode_t transfer(io_channel channel, uint64_t block, int64_t count, void *buffer,
			  const void *bytes)
{
	const struct staged_channel *staged = channel->private_data;
	size_t n_bytes = count < 0 ? -count : count * channel->block_size;
	uint64_t at = block * channel->block_size;

	if (block > staged->region.size_bytes / channel->block_size ||
	    !region_holds(staged->region, at, n_bytes))
		return buffer ? EXT2_ET_SHORT_READ : EXT2_ET_SHORT_WRITE;
	at += staged->region.offset_bytes;
	return buffer ? -image_change_read(staged->change, at, buffer, n_bytes)
		      : -image_change_write(staged->change, at, bytes, n_bytes);
}

static errcode_t staged_read(io_channel channel, unsigned long long block, int count, void *buffer)
{
	return transfer(channel, block, count, buffer, NULL);
}

static errcode_t staged_write(io_channel channel, unsigned long long block, int count,
			      const void *bytes)
{
	return transfer(channel, block, count, NULL, bytes);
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
