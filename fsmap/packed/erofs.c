/* Reads the directories, symlinks and files of an erofs image. */
#include "fsmap/packed/erofs.h"

#include <asm/byteorder.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <ext2fs/ext2fs.h>

#define SUPERBLOCK_OFFSET 1024
#define MIN_BLOCK_BITS 9
#define HAS_CHECKSUM 1
#define COMPOSEFS_MAGIC 0xd078629au /* at the image's start */

/* The lowest seven feature bits are about chunks, devices, compressed files and attributes. */
#define KNOWN_FEATURES (0x7fu | FEATURE_48_BITS)
#define FEATURE_PADDED_LZ4 0x1u
#define FEATURE_DEVICES 0x8u
#define FEATURE_48_BITS 0x80u
#define FEATURE_COMPRESSED_INODES 0x100u

struct superblock {
	__le32 magic, checksum, compatible_features;
	uint8_t block_bits, n_extra_slots;
	union {
		__le16 root_slot;
		__le16 n_blocks_high; /* if there is a wide_root_slot */
	};
	uint8_t counts_and_times[20];
	__le32 n_blocks, first_inode_block;
	uint8_t attributes_and_names[36];
	__le32 features;
	__le16 codecs, n_extra_devices, device_table_slot;
	uint8_t directory_block_bits;
	uint8_t attributes[5];
	__le64 fragments_slot;
	uint8_t filter_and_time[8];
	__le64 wide_root_slot;
};
_Static_assert(offsetof(struct superblock, wide_root_slot) == 112, "on-disk offset changed");

struct disk_entry {
	__le64 slot;
	__le16 name_offset;
	uint8_t type, unused;
} __attribute__((packed));

/* Reads within one block of the run that begins at first_block. */
static int read_run(struct packed *packed, uint64_t first_block, uint64_t offset_bytes,
		    char *buffer, size_t n_bytes)
{
	const struct erofs_reader *reader = packed->reader;
	uint64_t block = first_block + offset_bytes / reader->block_bytes;

	if (first_block == EROFS_HOLE && reader->is_composefs)
		return packed_unsupported(packed, "A composefs image keeps its files' data "
						  "elsewhere" GIVE_SOURCE_TREE);
	if (first_block == EROFS_HOLE) {
		memset(buffer, 0, n_bytes);
		return 0;
	}
	/* Block numbers past this device's end belong to the other devices. */
	if (block >= reader->n_blocks && reader->has_other_devices)
		return packed_unsupported(packed, OTHER_DEVICE);
	return packed_read(packed,
			   MIN(block, MAX_OFFSET / reader->block_bytes) * reader->block_bytes,
			   buffer, n_bytes);
}

/* Reads the block that starts at an offset in the file, and returns its length. */
static int read_block(struct packed *packed, const struct erofs_inode *inode, uint64_t offset_bytes,
		      char *buffer)
{
	const struct erofs_reader *reader = packed->reader;
	uint64_t rest_bytes = inode->common.size_bytes - offset_bytes, block = inode->first_block;
	size_t n_bytes = MIN(rest_bytes, reader->block_bytes);
	int r;

	switch (inode->layout) {
	case LAYOUT_PLAIN:
		r = read_run(packed, block, offset_bytes, buffer, n_bytes);
		break;
	case LAYOUT_INLINE_TAIL:
		r = n_bytes == rest_bytes
			    ? packed_read(packed, inode->tail_offset_bytes, buffer, n_bytes)
			    : read_run(packed, block, offset_bytes, buffer, n_bytes);
		break;
	case LAYOUT_CHUNKS:
		r = erofs_find_chunk(packed, inode, offset_bytes / erofs_chunk_bytes(reader, inode),
				     &block);
		if (r >= 0)
			r = read_run(packed, block, offset_bytes % erofs_chunk_bytes(reader, inode),
				     buffer, n_bytes);
		break;
	case LAYOUT_COMPRESSED:
	case LAYOUT_COMPRESSED_COMPACT:
		return packed_unsupported(packed,
					  "Compressed erofs directories cannot be "
					  "read" GIVE_SOURCE_TREE ", or pack it without --zD");
	default:
		return packed_unsupported(packed, UNKNOWN_LAYOUT);
	}
	return r < 0 ? r : (int)n_bytes;
}

/* A block holds its entries and then their names, each of which ends where the next begins. */
static int add_entries(struct packed *packed, const char *block, size_t n_bytes,
		       struct table *names)
{
	const struct disk_entry *entries = (const void *)block;
	size_t start = n_bytes < sizeof(*entries) ? 0 : __le16_to_cpu(entries->name_offset);
	size_t n_entries = start / sizeof(*entries);

	if (n_entries == 0 || start >= n_bytes)
		return packed_damaged(packed, "A directory block has no entries");
	for (size_t i = 0, end; i < n_entries; i++, start = end) {
		struct erofs_inode inode;
		int r;

		end = i + 1 < n_entries ? __le16_to_cpu(entries[i + 1].name_offset)
					: start + strnlen(block + start, n_bytes - start);
		if (end < start || end > n_bytes)
			return packed_damaged(packed, "A name lies outside its directory block");
		r = erofs_read_inode(packed, __le64_to_cpu(entries[i].slot), &inode);
		if (r >= 0)
			r = packed_add_name(packed, names, block + start, end - start,
					    inode.common);
		if (r < 0)
			return r;
	}
	return 0;
}

static int erofs_read_directory(struct packed *packed, const struct packed_inode *directory,
				struct table *names)
{
	struct erofs_reader *reader = packed->reader;
	struct erofs_inode inode;
	int r = erofs_read_inode(packed, directory->id, &inode);

	for (uint64_t at = 0; r >= 0 && at < inode.common.size_bytes; at += reader->block_bytes) {
		r = read_block(packed, &inode, at, reader->block);
		if (r >= 0)
			r = add_entries(packed, reader->block, r, names);
	}
	return r;
}

static int read_file(struct packed *packed, const struct erofs_inode *inode, uint64_t offset_bytes,
		     char *buffer, size_t n_bytes);

/* These two read as much as lies in one cluster or one block, and return how much that is. */

static int read_from_cluster(struct packed *packed, const struct erofs_inode *inode,
			     uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	const struct erofs_clusters *clusters;
	const struct erofs_cluster *cluster;
	struct erofs_inode holder;
	const char *unpacked;
	int r = erofs_find_clusters(packed, inode, &clusters);

	if (r < 0)
		return r;
	cluster = erofs_cluster_at(clusters, offset_bytes);
	offset_bytes -= cluster->run.offset_bytes;
	n_bytes = MIN(MIN(n_bytes, INT32_MAX), cluster->run.length_bytes - offset_bytes);
	if (cluster->coding == CODING_FRAGMENT)
		r = erofs_find_fragments(packed, cluster, &holder)
			    ?: read_file(packed, &holder,
					 cluster->run.physical_bytes + offset_bytes, buffer,
					 n_bytes);
	else if ((r = erofs_unpack(packed, cluster, &unpacked)) >= 0)
		memcpy(buffer, unpacked + offset_bytes, n_bytes);
	return r < 0 ? r : (int)n_bytes;
}

static int read_from_block(struct packed *packed, const struct erofs_inode *inode,
			   uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	struct erofs_reader *reader = packed->reader;
	uint64_t n_skipped = offset_bytes % reader->block_bytes;
	int r = read_block(packed, inode, offset_bytes - n_skipped, reader->block);

	if (r < 0)
		return r;
	n_bytes = MIN(r - n_skipped, n_bytes);
	memcpy(buffer, reader->block + n_skipped, n_bytes);
	return n_bytes;
}

static int read_file(struct packed *packed, const struct erofs_inode *inode, uint64_t offset_bytes,
		     char *buffer, size_t n_bytes)
{
	for (size_t n_done = 0; n_done < n_bytes;) {
		int r = (erofs_is_compressed(inode) ? read_from_cluster : read_from_block)(
			packed, inode, offset_bytes + n_done, buffer + n_done, n_bytes - n_done);

		if (r < 0)
			return r;
		n_done += r;
	}
	return 0;
}

static int erofs_read_data(struct packed *packed, const struct packed_inode *file,
			   uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	struct erofs_inode inode;

	return erofs_read_inode(packed, file->id, &inode)
		       ?: read_file(packed, &inode, offset_bytes, buffer, n_bytes);
}

static int erofs_read_link(struct packed *packed, const struct packed_inode *link, char *target)
{
	return erofs_read_data(packed, link, 0, target, link->size_bytes);
}

/* The checksum covers the rest of the superblock's block, with its own field as zeroes. */
static int check_sum(struct packed *packed, uint32_t expected)
{
	struct erofs_reader *reader = packed->reader;
	size_t n_bytes = reader->block_bytes - SUPERBLOCK_OFFSET % reader->block_bytes;
	int r = packed_read(packed, SUPERBLOCK_OFFSET, reader->block, n_bytes);

	if (r < 0)
		return r;
	memset(reader->block + offsetof(struct superblock, checksum), 0, sizeof(expected));
	if (ext2fs_crc32c_le(UINT32_MAX, (unsigned char *)reader->block, n_bytes) != expected)
		return packed_damaged(packed, "The superblock's checksum does not match");
	return 0;
}

/* An unknown feature may change the meaning of other fields, so check this before using them. */
static int check_features(struct packed *packed, const struct superblock *super)
{
	uint32_t features = __le32_to_cpu(super->features);

	if (features & FEATURE_COMPRESSED_INODES)
		return packed_unsupported(packed,
					  "its erofs metadata is compressed, which bootwarm "
					  "cannot read" GIVE_SOURCE_TREE ", or pack it without -m");
	if (features & ~KNOWN_FEATURES || super->directory_block_bits)
		return packed_unsupported(packed, "it has an erofs feature that bootwarm cannot "
						  "read" GIVE_SOURCE_TREE);
	return 0;
}

static int read_superblock(struct packed *packed, struct superblock *super)
{
	struct erofs_reader *reader = packed->reader;
	__le32 start = 0;
	int r = packed_read(packed, SUPERBLOCK_OFFSET, super, sizeof(*super))
			?: packed_read(packed, 0, &start, sizeof(start));

	if (r < 0)
		return r;
	if (super->block_bits < MIN_BLOCK_BITS || super->block_bits > EROFS_MAX_BLOCK_BITS)
		return packed_damaged(packed, "The block size is impossible");
	reader->block_bytes = 1u << super->block_bits;
	reader->inodes_offset_bytes = __le32_to_cpu(super->first_inode_block) * reader->block_bytes;
	reader->has_other_devices =
		__le32_to_cpu(super->features) & FEATURE_DEVICES && super->n_extra_devices;
	reader->pads_lz4 = __le32_to_cpu(super->features) & FEATURE_PADDED_LZ4;
	reader->fragments_slot = __le64_to_cpu(super->fragments_slot);
	reader->is_composefs = __le32_to_cpu(start) == COMPOSEFS_MAGIC;
	if (__le32_to_cpu(super->compatible_features) & HAS_CHECKSUM)
		r = check_sum(packed, __le32_to_cpu(super->checksum));
	return r < 0 ? r : check_features(packed, super);
}

static int erofs_open(struct packed *packed, struct fault *fault)
{
	struct erofs_reader *reader = packed->reader = calloc(1, sizeof(*reader));
	struct superblock super;
	struct erofs_inode root;
	bool is_wide;
	int r;

	if (!reader)
		return fault_from_errno(fault, -ENOMEM);
	r = read_superblock(packed, &super);
	if (r < 0)
		return r;
	is_wide = __le32_to_cpu(super.features) & FEATURE_48_BITS && super.wide_root_slot;
	reader->n_blocks = erofs_block_number(super.n_blocks, super.n_blocks_high, is_wide);
	if (reader->n_blocks > packed->region.size_bytes / reader->block_bytes)
		return fault_set(fault, -ENODATA, "it is cut short");

	r = erofs_read_inode(packed,
			     is_wide ? __le64_to_cpu(super.wide_root_slot)
				     : __le16_to_cpu(super.root_slot),
			     &root);
	if (r >= 0)
		packed->root = root.common;
	return r;
}

static void erofs_close(void *own)
{
	struct erofs_reader *reader = own;

	for (struct erofs_clusters *row = NULL; (row = table_next(&reader->clusters, row));)
		free(row->items);
	table_done(&reader->clusters);
	free(reader->unpacked);
	free(reader);
}

const struct packed_format erofs_format = { erofs_open,	     erofs_close,     erofs_read_directory,
					    erofs_read_link, erofs_read_data, erofs_find_runs };
