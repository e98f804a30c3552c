/* Reads an erofs inode, and the table of a file that is stored in chunks. */
#include "fsmap/packed/erofs.h"

#include <sys/stat.h>

#include "base/range.h"

#define SLOT_BYTES 32 /* inodes are numbered by their slot */
#define FORMAT_LONG 0x1u
#define FORMAT_ONE_LINK 0x10u /* means something else in a directory */
#define KNOWN_FORMAT_BITS 0x1fu

#define CHUNK_BITS_MASK 0x1fu
#define CHUNK_HAS_INDEXES 0x20u
#define CHUNK_48_BITS 0x40u
#define KNOWN_CHUNK_BITS 0x7fu

/* The start of an inode, which is one slot long or two. */
struct disk_inode {
	__le16 format, n_attribute_words, mode;
	__le16 first_block_high;    /* or the count of links */
	__le32 size_low, size_high; /* the high half only with two slots */
	__le32 first_block;	    /* or the format of the chunks */
};

/* Without CHUNK_HAS_INDEXES, only the last field is stored. */
struct disk_chunk {
	__le16 first_block_high, device;
	__le32 first_block;
};

uint64_t erofs_block_number(__le32 low, __le16 high, bool has_high)
{
	uint64_t number = __le32_to_cpu(low) | (has_high ? (uint64_t)__le16_to_cpu(high) << 32 : 0);

	return number == (UINT64_C(1) << (has_high ? 48 : 32)) - 1 ? EROFS_HOLE : number;
}

uint64_t erofs_chunk_bytes(const struct erofs_reader *reader, const struct erofs_inode *inode)
{
	return reader->block_bytes << (inode->chunk_format & CHUNK_BITS_MASK);
}

/* How much of the image a file must occupy. Holes, compression and other devices may need none. */
static uint64_t least_stored_bytes(const struct erofs_reader *reader,
				   const struct erofs_inode *inode)
{
	bool is_flat = inode->layout == LAYOUT_INLINE_TAIL ||
		       (inode->layout == LAYOUT_PLAIN && inode->first_block != EROFS_HOLE);

	if (inode->layout == LAYOUT_CHUNKS)
		return inode->common.size_bytes / erofs_chunk_bytes(reader, inode);
	return is_flat && !reader->has_other_devices ? inode->common.size_bytes : 0;
}

int erofs_read_inode(struct packed *packed, uint64_t slot, struct erofs_inode *ret)
{
	const struct erofs_reader *reader = packed->reader;
	uint64_t at = reader->inodes_offset_bytes + MIN(slot, MAX_OFFSET / SLOT_BYTES) * SLOT_BYTES;
	struct disk_inode disk;
	unsigned format, n_words;
	bool is_long, has_high_block;
	int r = packed_read(packed, at, &disk, sizeof(disk));

	if (r < 0)
		return r;
	format = __le16_to_cpu(disk.format);
	if (format & ~KNOWN_FORMAT_BITS)
		return packed_unsupported(packed, UNKNOWN_LAYOUT);
	n_words = __le16_to_cpu(disk.n_attribute_words);
	is_long = format & FORMAT_LONG;
	has_high_block =
		is_long || (format & FORMAT_ONE_LINK && !S_ISDIR(__le16_to_cpu(disk.mode)));
	*ret = (struct erofs_inode){
		.common.id = slot,
		.common.size_bytes = __le32_to_cpu(disk.size_low) |
				     (is_long ? (uint64_t)__le32_to_cpu(disk.size_high) << 32 : 0),
		.common.mode = __le16_to_cpu(disk.mode),
		.layout = format >> 1 & 7,
		.chunk_format = __le32_to_cpu(disk.first_block) & UINT16_MAX,
		.first_block =
			erofs_block_number(disk.first_block, disk.first_block_high, has_high_block),
		/* The attributes' header is three words long, but counts as one in n_words. */
		.tail_offset_bytes =
			at + (1 + is_long) * SLOT_BYTES + (n_words ? n_words + 2 : 0) * 4,
	};
	if (least_stored_bytes(reader, ret) > packed->region.size_bytes)
		return packed_damaged(packed, "An inode has an impossible size");
	return 0;
}

int erofs_find_chunk(struct packed *packed, const struct erofs_inode *inode, uint64_t index,
		     uint64_t *ret_block)
{
	const struct erofs_reader *reader = packed->reader;
	struct disk_chunk chunk = { 0 };
	bool has_indexes = inode->chunk_format & CHUNK_HAS_INDEXES;
	size_t entry_bytes = has_indexes ? sizeof(chunk) : sizeof(chunk.first_block);
	uint64_t table_start = round_up(inode->tail_offset_bytes, entry_bytes);
	int r;

	if (inode->chunk_format & ~KNOWN_CHUNK_BITS)
		return packed_unsupported(packed, UNKNOWN_LAYOUT);
	r = packed_read(packed, table_start + index * entry_bytes,
			has_indexes ? (void *)&chunk : &chunk.first_block, entry_bytes);
	if (r < 0)
		return r;
	*ret_block = erofs_block_number(chunk.first_block, chunk.first_block_high,
					has_indexes && inode->chunk_format & CHUNK_48_BITS);
	if (*ret_block != EROFS_HOLE && chunk.device && reader->has_other_devices)
		return packed_unsupported(packed, OTHER_DEVICE);
	return 0;
}
