/* The tree of an erofs image. Directories and links are never compressed, so no codec is needed. */
#include "fsmap/packed.h"

#include <asm/byteorder.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <ext2fs/ext2fs.h>

#define SUPERBLOCK_OFFSET 1024
#define MIN_BLOCK_BITS 9
#define MAX_BLOCK_BITS 16
#define HAS_CHECKSUM 1
/* These concern file data and attributes only. Later ones change where inodes lie. */
#define HARMLESS_FEATURES 0x7fu
#define MAY_HAVE_DEVICES 0x8u

#define SLOT_BYTES 32 /* inodes are numbered by their slot */
#define LAYOUT_PLAIN 0
#define LAYOUT_INLINE_TAIL 2
#define LAYOUT_CHUNKS 4
#define CHUNK_BITS_MASK 0x1fu

struct superblock {
	__le32 magic, checksum, compatible_features;
	uint8_t block_bits, n_extra_slots;
	__le16 root_slot;
	uint8_t counts_and_times[20];
	__le32 n_blocks, first_inode_block;
	uint8_t attributes_and_names[36];
	__le32 features;
};

/* The start of an inode, which is one slot long or two. */
struct disk_inode {
	__le16 format, n_attribute_words, mode, n_links;
	__le32 size_low, size_high; /* the high half only with two slots */
	__le32 first_block;	    /* or the size of a chunk */
};

struct disk_entry {
	__le64 slot;
	__le16 name_offset;
	uint8_t type, unused;
} __attribute__((packed));

struct reader {
	uint64_t block_bytes, inodes_offset_bytes;
	bool may_have_devices;
	char block[1 << MAX_BLOCK_BITS];
};

struct inode {
	struct packed_inode common;
	unsigned layout;
	uint64_t data_offset_bytes, tail_offset_bytes;
};

/* A file takes some of the image for each block or chunk, if only for an index. */
static uint64_t most_bytes_for_one(const struct reader *reader, unsigned layout, uint32_t chunks)
{
	if (layout == LAYOUT_CHUNKS)
		return reader->block_bytes << (chunks & CHUNK_BITS_MASK);
	if (layout != LAYOUT_PLAIN && layout != LAYOUT_INLINE_TAIL)
		return 2 * reader->block_bytes;
	return reader->may_have_devices ? UINT32_MAX : 1;
}

static int read_inode(struct packed *packed, uint64_t slot, struct inode *ret)
{
	const struct reader *reader = packed->reader;
	uint64_t at = reader->inodes_offset_bytes + MIN(slot, MAX_OFFSET / SLOT_BYTES) * SLOT_BYTES;
	struct disk_inode disk;
	unsigned format, n_words;
	bool is_long;
	int r = packed_read(packed, at, &disk, sizeof(disk));

	if (r < 0)
		return r;
	format = __le16_to_cpu(disk.format);
	n_words = __le16_to_cpu(disk.n_attribute_words);
	is_long = format & 1;
	*ret = (struct inode){
		.common.place = slot,
		.common.size_bytes = __le32_to_cpu(disk.size_low) |
				     (is_long ? (uint64_t)__le32_to_cpu(disk.size_high) << 32 : 0),
		.common.mode = __le16_to_cpu(disk.mode),
		.layout = format >> 1 & 7,
		.data_offset_bytes = __le32_to_cpu(disk.first_block) * reader->block_bytes,
		/* The attributes' header of three words counts as one. */
		.tail_offset_bytes =
			at + (1 + is_long) * SLOT_BYTES + (n_words ? n_words + 2 : 0) * 4,
	};
	if (ret->common.size_bytes /
		    most_bytes_for_one(reader, ret->layout, __le32_to_cpu(disk.first_block)) >
	    packed->region.size_bytes)
		return packed_damaged(packed, "An inode has an impossible size");
	return 0;
}

/* Reads the block that starts at an offset in the file, and returns its length. */
static int read_block(struct packed *packed, const struct inode *inode, uint64_t offset_bytes,
		      char *buffer)
{
	const struct reader *reader = packed->reader;
	uint64_t rest_bytes = inode->common.size_bytes - offset_bytes;
	size_t n_bytes = MIN(rest_bytes, reader->block_bytes);
	bool is_tail = inode->layout == LAYOUT_INLINE_TAIL && n_bytes == rest_bytes;
	int r;

	if (inode->layout != LAYOUT_PLAIN && inode->layout != LAYOUT_INLINE_TAIL)
		return packed_damaged(packed, "A directory or link has an unknown layout");
	r = packed_read(packed,
			is_tail ? inode->tail_offset_bytes
				: inode->data_offset_bytes + offset_bytes,
			buffer, n_bytes);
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
		struct inode inode;
		int r;

		end = i + 1 < n_entries ? __le16_to_cpu(entries[i + 1].name_offset)
					: start + strnlen(block + start, n_bytes - start);
		if (end < start || end > n_bytes)
			return packed_damaged(packed, "A name lies outside its directory block");
		r = read_inode(packed, __le64_to_cpu(entries[i].slot), &inode);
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
	struct reader *reader = packed->reader;
	struct inode inode;
	int r = read_inode(packed, directory->place, &inode);

	for (uint64_t at = 0; r >= 0 && at < inode.common.size_bytes; at += reader->block_bytes) {
		r = read_block(packed, &inode, at, reader->block);
		if (r >= 0)
			r = add_entries(packed, reader->block, r, names);
	}
	return r;
}

static int erofs_read_link(struct packed *packed, const struct packed_inode *link, char *target)
{
	const struct reader *reader = packed->reader;
	struct inode inode;
	int r = read_inode(packed, link->place, &inode);

	inode.common = *link;
	for (uint64_t at = 0; r >= 0 && at < link->size_bytes; at += reader->block_bytes)
		r = read_block(packed, &inode, at, target + at);
	return r;
}

static int erofs_read_data(struct packed *packed, const struct packed_inode *file,
			   uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	struct reader *reader = packed->reader;
	struct inode inode;
	int r = read_inode(packed, file->place, &inode);

	if (r < 0)
		return r;
	if (inode.layout != LAYOUT_PLAIN && inode.layout != LAYOUT_INLINE_TAIL) {
		packed->cause = "Compressed or chunked erofs files cannot be read; give the "
				"image's source tree with --root";
		return -EOPNOTSUPP;
	}
	inode.common = *file;
	for (size_t n_done = 0, n_part; n_done < n_bytes; n_done += n_part) {
		uint64_t at = offset_bytes + n_done, n_skipped = at % reader->block_bytes;

		r = read_block(packed, &inode, at - n_skipped, reader->block);
		if (r < 0)
			return r;
		n_part = MIN(r - n_skipped, n_bytes - n_done);
		memcpy(buffer + n_done, reader->block + n_skipped, n_part);
	}
	return 0;
}

/* The sum runs to the end of the superblock's block, with its own field taken as zeroes. */
static int check_sum(struct packed *packed, uint32_t expected)
{
	struct reader *reader = packed->reader;
	size_t n_bytes = reader->block_bytes - SUPERBLOCK_OFFSET % reader->block_bytes;
	int r = packed_read(packed, SUPERBLOCK_OFFSET, reader->block, n_bytes);

	if (r < 0)
		return r;
	memset(reader->block + offsetof(struct superblock, checksum), 0, sizeof(expected));
	if (ext2fs_crc32c_le(UINT32_MAX, (unsigned char *)reader->block, n_bytes) != expected)
		return packed_damaged(packed, "The superblock's checksum does not match");
	return 0;
}

static int erofs_open(struct packed *packed, struct fault *fault)
{
	struct reader *reader = packed->reader = calloc(1, sizeof(*reader));
	struct superblock super;
	struct inode root;
	int r;

	if (!reader)
		return fault_set(fault, -ENOMEM, "%s", strerror(ENOMEM));
	r = packed_read(packed, SUPERBLOCK_OFFSET, &super, sizeof(super));
	if (r < 0)
		return r;
	if (super.block_bits < MIN_BLOCK_BITS || super.block_bits > MAX_BLOCK_BITS)
		return packed_damaged(packed, "The block size is impossible");
	reader->block_bytes = 1u << super.block_bits;
	reader->inodes_offset_bytes = __le32_to_cpu(super.first_inode_block) * reader->block_bytes;
	if (__le32_to_cpu(super.n_blocks) * reader->block_bytes > packed->region.size_bytes)
		return fault_set(fault, -ENODATA, "it is cut short");
	if (__le32_to_cpu(super.compatible_features) & HAS_CHECKSUM)
		r = check_sum(packed, __le32_to_cpu(super.checksum));
	if (r < 0)
		return r;
	if (__le32_to_cpu(super.features) & ~HARMLESS_FEATURES)
		return fault_set(
			fault, -EOPNOTSUPP,
			"it has an erofs feature that bootwarm cannot read; give its source "
			"tree with --root");
	reader->may_have_devices = __le32_to_cpu(super.features) & MAY_HAVE_DEVICES;

	r = read_inode(packed, __le16_to_cpu(super.root_slot), &root);
	if (r >= 0)
		packed->root = root.common;
	return r;
}

const struct packed_format erofs_format = {
	"erofs", erofs_open, free, erofs_read_directory, erofs_read_link, erofs_read_data
};
