/*
 * Reads the index of a compressed erofs file. It has an entry for each slice of the file, usually a
 * block, which says whether a cluster begins in that slice, and where.
 */
#include "fsmap/packed/erofs.h"

#include <asm/byteorder.h>
#include <stdlib.h>
#include <string.h>

#include "base/range.h"

#define BAD_INDEX "The index of a compressed file makes no sense"
#define UNKNOWN_INDEX                                                                              \
	"An erofs file is indexed in a way that bootwarm does not know" GIVE_SOURCE_TREE

struct header {
	union {
		__le32 fragment_offset;
		struct {
			__le16 unused, tail_bytes;
		};
	};
	__le16 flags;
	uint8_t codings, slice_bits; /* a coding for each kind of head; bits beyond the block's */
};

#define HAS_SHORT_ENTRIES 0x1u /* in a full index, this bit announces another format */
#define HAS_LARGE_CLUSTERS 0x2u
#define TAIL_IS_INLINE 0x8u
#define PLAIN_IS_ROTATED 0x10u
#define TAIL_IS_FRAGMENT 0x20u
#define KNOWN_FLAGS 0x3fu
#define ALL_IS_FRAGMENT 0x80u /* in slice_bits; the rest of the header is then its offset */

enum entry_type {
	HEAD_PLAIN,
	HEAD_FIRST_CODING,
	NO_HEAD,
	HEAD_SECOND_CODING
};

/* In the entry after a head: its value is the count of the cluster's blocks. */
#define IS_BLOCK_COUNT 0x800u

struct full_entry {
	__le16 type, head_offset;
	__le32 block; /* or, with no head, the value in the low half */
};

/* A compact index has packs of 16 short entries or 2 long ones, each followed by a block number. */
#define SHORT_PACK_ENTRIES 16
#define SHORT_PACK_BYTES 32
#define LONG_PACK_ENTRIES 2
#define LONG_PACK_BYTES 8
#define LEAST_VALUE_BITS 12
#define MOST_COMPACT_SLICE_BITS 14

struct index {
	struct packed *packed;
	const struct erofs_inode *inode;
	struct header header;
	unsigned flags, slice_bits;
	uint64_t block_bytes, n_slices;
	uint64_t at;	/* in the image: the end of what has been read */
	uint64_t slice; /* of the next entry */
	bool follows_head;
	struct erofs_clusters *clusters;
};

static enum erofs_coding coding_of(const struct index *index, enum entry_type type)
{
	if (type == HEAD_PLAIN)
		return index->flags & PLAIN_IS_ROTATED ? CODING_ROTATED : CODING_NONE;
	return type == HEAD_FIRST_CODING ? index->header.codings & 0xf : index->header.codings >> 4;
}

/* A cluster reaches to the file's end until the next head cuts it short. */
static int add_cluster(struct index *index, struct erofs_cluster cluster)
{
	struct erofs_clusters *clusters = index->clusters;
	struct stored_run *before = clusters->n ? &clusters->items[clusters->n - 1].run : NULL;
	uint64_t start = cluster.run.offset_bytes, size_bytes = index->inode->common.size_bytes;

	if (before ? start <= before->offset_bytes : start != 0)
		return packed_damaged(index->packed, BAD_INDEX);
	if (start >= size_bytes)
		return 0;
	if (before)
		before->length_bytes = start - before->offset_bytes;
	if (ARRAY_RESERVE(clusters->items, clusters->capacity, clusters->n + 1) < 0)
		return -ENOMEM;
	cluster.run.length_bytes = size_bytes - start;
	cluster.run.is_unit = true;
	clusters->items[clusters->n++] = cluster;
	return 0;
}

static int add_entry(struct index *index, enum entry_type type, uint32_t value, uint64_t block)
{
	uint64_t start = index->slice++ << index->slice_bits;
	struct erofs_clusters *clusters = index->clusters;
	bool follows_head = index->follows_head;

	index->follows_head = type != NO_HEAD;
	if (index->slice > index->n_slices)
		return 0;
	if (type == NO_HEAD && follows_head && (value & IS_BLOCK_COUNT))
		clusters->items[clusters->n - 1].run.stored_bytes =
			(value & ~IS_BLOCK_COUNT) * index->block_bytes;
	if (type == NO_HEAD)
		return 0;
	if (value >> index->slice_bits)
		return packed_damaged(index->packed, BAD_INDEX);
	return add_cluster(index,
			   (struct erofs_cluster){ { .offset_bytes = start + value,
						     .physical_bytes = block * index->block_bytes,
						     .stored_bytes = index->block_bytes },
						   coding_of(index, type) });
}

static int read_next(struct index *index, void *buffer, size_t n_bytes)
{
	index->at += n_bytes;
	return packed_read(index->packed, index->at - n_bytes, buffer, n_bytes);
}

static int read_full_index(struct index *index)
{
	int r = 0;

	index->at += sizeof(struct full_entry);
	while (r >= 0 && index->slice < index->n_slices) {
		struct full_entry entry = { 0 };
		enum entry_type type;
		uint32_t block;

		r = read_next(index, &entry, sizeof(entry));
		type = __le16_to_cpu(entry.type) & 3;
		block = __le32_to_cpu(entry.block);
		r = r
			    ?: add_entry(index, type,
					 type == NO_HEAD ? block & UINT16_MAX
							 : __le16_to_cpu(entry.head_offset),
					 block);
	}
	return r;
}

static uint32_t little_endian_at(const uint8_t *bytes)
{
	__le32 word;

	memcpy(&word, bytes, sizeof(word));
	return __le32_to_cpu(word);
}

/* A pack names one block, and each of its clusters follows the one before on the disk. */
static int read_pack(struct index *index, unsigned n_entries, size_t pack_bytes)
{
	unsigned value_bits = MAX(index->slice_bits, LEAST_VALUE_BITS);
	unsigned entry_bits = (pack_bytes - sizeof(__le32)) * 8 / n_entries;
	uint8_t pack[SHORT_PACK_BYTES] = { 0 };
	int r = read_next(index, pack, pack_bytes);
	uint32_t block = little_endian_at(pack + pack_bytes - sizeof(__le32)) +
			 (index->flags & HAS_LARGE_CLUSTERS ? 0 : 1);

	if (value_bits + 2 > entry_bits)
		return packed_damaged(index->packed, BAD_INDEX);
	for (unsigned i = 0; r >= 0 && i < n_entries; i++) {
		uint32_t bits = little_endian_at(pack + i * entry_bits / 8) >> i * entry_bits % 8;
		uint32_t value = bits & ((1u << value_bits) - 1);
		enum entry_type type = bits >> value_bits & 3;

		r = add_entry(index, type, value, block);
		if (type != NO_HEAD)
			block++;
		else if (value & IS_BLOCK_COUNT) /* its head has counted one, if in this pack */
			block += (value & ~IS_BLOCK_COUNT) - (i > 0);
	}
	return r;
}

/* Short packs are aligned to their size, and are always full. Long ones fill the two ends. */
static int read_compact_index(struct index *index)
{
	int r = index->slice_bits > MOST_COMPACT_SLICE_BITS
			? packed_damaged(index->packed, BAD_INDEX)
			: 0;

	while (r >= 0 && index->slice < index->n_slices)
		if ((index->flags & HAS_SHORT_ENTRIES) && index->at % SHORT_PACK_BYTES == 0 &&
		    index->n_slices - index->slice >= SHORT_PACK_ENTRIES)
			r = read_pack(index, SHORT_PACK_ENTRIES, SHORT_PACK_BYTES);
		else
			r = read_pack(index, LONG_PACK_ENTRIES, LONG_PACK_BYTES);
	return r;
}

/* The last cluster may lie right after the index, or among the fragments. */
static void place_tail(const struct index *index, struct erofs_cluster *tail)
{
	uint64_t high_half = index->inode->layout == LAYOUT_COMPRESSED
				     ? tail->run.physical_bytes / index->block_bytes
				     : 0;

	if (index->flags & TAIL_IS_INLINE) {
		tail->run.physical_bytes = index->at;
		tail->run.stored_bytes = __le16_to_cpu(index->header.tail_bytes);
	} else if (index->flags & TAIL_IS_FRAGMENT) {
		tail->run.physical_bytes =
			high_half << 32 | __le32_to_cpu(index->header.fragment_offset);
		tail->coding = CODING_FRAGMENT;
	}
}

static int read_index(struct index *index)
{
	const struct erofs_clusters *clusters = index->clusters;
	bool is_full = index->inode->layout == LAYOUT_COMPRESSED;
	struct header *header = &index->header;
	int r = read_next(index, header, sizeof(*header));
	__le64 whole;

	if (r < 0)
		return r;
	memcpy(&whole, header, sizeof(whole));
	if (header->slice_bits & ALL_IS_FRAGMENT)
		return add_cluster(index,
				   (struct erofs_cluster){
					   { .physical_bytes = __le64_to_cpu(whole) & INT64_MAX },
					   CODING_FRAGMENT });
	index->flags = __le16_to_cpu(header->flags);
	if ((index->flags & ~KNOWN_FLAGS) || (is_full && (index->flags & HAS_SHORT_ENTRIES)))
		return packed_unsupported(index->packed, UNKNOWN_INDEX);
	index->slice_bits = __builtin_ctzll(index->block_bytes) + (header->slice_bits & 0xf);
	index->n_slices = ((index->inode->common.size_bytes - 1) >> index->slice_bits) + 1;
	r = is_full ? read_full_index(index) : read_compact_index(index);
	if (r >= 0 && clusters->n == 0)
		return packed_damaged(index->packed, BAD_INDEX);
	if (r >= 0)
		place_tail(index, &clusters->items[clusters->n - 1]);
	return r;
}

int erofs_find_clusters(struct packed *packed, const struct erofs_inode *inode,
			const struct erofs_clusters **ret)
{
	struct erofs_reader *reader = packed->reader;
	const uint64_t *slot = &inode->common.id;
	struct index index = {
		.packed = packed,
		.inode = inode,
		.block_bytes = reader->block_bytes,
		.at = round_up(inode->tail_offset_bytes, sizeof(struct header)),
		.clusters =
			table_find(&reader->clusters, slot, sizeof(*slot))
				?: table_add(&reader->clusters, slot, sizeof(*slot), sizeof(**ret)),
	};
	int r;

	if (!index.clusters)
		return -ENOMEM;
	r = index.clusters->n > 0 ? 0 : read_index(&index);
	if (r < 0)
		index.clusters->n = 0;
	*ret = index.clusters;
	return r;
}

const struct erofs_cluster *erofs_cluster_at(const struct erofs_clusters *clusters,
					     uint64_t offset_bytes)
{
	return &clusters->items[stored_run_at(clusters->items, clusters->n,
					      sizeof(*clusters->items), offset_bytes)];
}

int erofs_find_fragments(struct packed *packed, const struct erofs_cluster *fragment,
			 struct erofs_inode *ret)
{
	const struct erofs_reader *reader = packed->reader;
	const struct erofs_clusters *own = NULL;
	int r = erofs_read_inode(packed, reader->fragments_slot, ret);

	if (r >= 0 && !region_holds((struct region){ .size_bytes = ret->common.size_bytes },
				    fragment->run.physical_bytes, fragment->run.length_bytes))
		return packed_damaged(packed, "A fragment lies outside its file");
	if (r >= 0 && erofs_is_compressed(ret))
		r = erofs_find_clusters(packed, ret, &own);
	if (r >= 0 && own && own->items[own->n - 1].coding == CODING_FRAGMENT)
		return packed_damaged(packed, "The file of fragments has a fragment itself");
	return r;
}
