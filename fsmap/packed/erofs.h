/* What the parts of the erofs reader share. */
#pragma once

#include <asm/byteorder.h>

#include "fsmap/packed/packed.h"

#define EROFS_MAX_BLOCK_BITS 16
#define EROFS_HOLE UINT64_MAX /* as a block's number */

#define OTHER_DEVICE "This erofs image keeps files on another device" GIVE_SOURCE_TREE
#define UNKNOWN_LAYOUT "An erofs inode has a layout that bootwarm does not know" GIVE_SOURCE_TREE

enum erofs_layout {
	LAYOUT_PLAIN,
	LAYOUT_COMPRESSED,
	LAYOUT_INLINE_TAIL,
	LAYOUT_COMPRESSED_COMPACT,
	LAYOUT_CHUNKS,
};

struct erofs_inode {
	struct packed_inode common;
	unsigned layout, chunk_format;
	uint64_t first_block;
	uint64_t tail_offset_bytes; /* of the last block's data, or of the chunks' or clusters'
				       index */
};

static inline bool erofs_is_compressed(const struct erofs_inode *inode)
{
	return inode->layout == LAYOUT_COMPRESSED || inode->layout == LAYOUT_COMPRESSED_COMPACT;
}

/* How a cluster is stored. The first four are the format's own numbers. */
enum erofs_coding {
	CODING_LZ4,
	CODING_LZMA,
	CODING_DEFLATE,
	CODING_ZSTD,
	CODING_NONE = 16,
	CODING_ROTATED,	 /* not compressed, and at its offset within a block */
	CODING_FRAGMENT, /* in the file that holds all fragments; its address is an offset there */
};

/* The unit of compression. */
struct erofs_cluster {
	struct stored_run run;
	enum erofs_coding coding;
};

/* They cover the file from its start to its end. */
struct erofs_clusters {
	struct erofs_cluster *items;
	size_t n, capacity;
};

struct erofs_reader {
	uint64_t block_bytes, n_blocks, inodes_offset_bytes;
	uint64_t fragments_slot; /* the inode of the file that holds all fragments */
	bool has_other_devices, is_composefs, pads_lz4;
	struct table clusters;			  /* from an inode's slot to its erofs_clusters */
	const struct erofs_cluster *last_cluster; /* whose bytes are in unpacked */
	char *unpacked;
	char block[1 << EROFS_MAX_BLOCK_BITS];
};

/* erofs_inode.c */

uint64_t erofs_block_number(__le32 low, __le16 high, bool has_high);
int erofs_read_inode(struct packed *packed, uint64_t slot, struct erofs_inode *ret);
uint64_t erofs_chunk_bytes(const struct erofs_reader *reader, const struct erofs_inode *inode);
int erofs_find_chunk(struct packed *packed, const struct erofs_inode *inode, uint64_t index,
		     uint64_t *ret_block);

/* erofs_clusters.c */

/* The result lasts as long as the reader. */
int erofs_find_clusters(struct packed *packed, const struct erofs_inode *inode,
			const struct erofs_clusters **ret);

/* The offset must lie within the file. */
const struct erofs_cluster *erofs_cluster_at(const struct erofs_clusters *clusters,
					     uint64_t offset_bytes);

/* Finds the file that holds the fragment of a cluster. */
int erofs_find_fragments(struct packed *packed, const struct erofs_cluster *fragment,
			 struct erofs_inode *ret);

/* erofs_unpack.c */

/* The result lasts until the next call. Not for a fragment. */
int erofs_unpack(struct packed *packed, const struct erofs_cluster *cluster, const char **ret);

/* erofs_runs.c */

int erofs_find_runs(struct packed *packed, const struct packed_inode *file,
		    struct stored_runs *runs);
