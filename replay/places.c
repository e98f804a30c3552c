/* Finds places in btrfs's own tree, or else through FIEMAP. */
#include "replay/places.h"

#include <asm/byteorder.h>
#include <linux/btrfs_tree.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

/* btrfs's limits on the size of an extent. */
#define COMPRESSED_EXTENT_BYTES (128 * KIB)
#define PLAIN_EXTENT_BYTES (128 * MIB)
#define LOOK_BACK_FACTOR 32

struct search {
	struct byte_range range;
	struct placed_range
		*pieces; /* the written extents that overlap the range, in the file's order */
	size_t n_pieces, max_pieces;
	bool saw_start; /* an extent that begins at or before the range */
};

static void add_extent(struct search *search, uint64_t offset_bytes, const char *item,
		       uint32_t item_bytes)
{
	struct btrfs_file_extent_item extent = { 0 };
	struct placed_range piece;

	memcpy(&extent, item, MIN(item_bytes, sizeof(extent)));
	search->saw_start |= offset_bytes <= search->range.start;
	piece = (struct placed_range){ __le64_to_cpu(extent.disk_bytenr),
				       { MAX(offset_bytes, search->range.start),
					 offset_bytes + __le64_to_cpu(extent.num_bytes) } };
	if (extent.type != BTRFS_FILE_EXTENT_REG || piece.place == 0 ||
	    piece.range.end <= search->range.start || search->n_pieces == search->max_pieces)
		return;
	if (!extent.compression)
		piece.place += __le64_to_cpu(extent.offset);
	search->pieces[search->n_pieces++] = piece;
}

/* Goes through the extents that begin between from_bytes and the range's end. Needs root. */
static bool search_from(int fd, uint64_t inode, uint64_t from_bytes, struct search *search)
{
	struct btrfs_ioctl_search_args args = { .key = { .min_objectid = inode,
							 .max_objectid = inode,
							 .min_type = BTRFS_EXTENT_DATA_KEY,
							 .max_type = BTRFS_EXTENT_DATA_KEY,
							 .min_offset = from_bytes,
							 .max_offset = search->range.end - 1,
							 .max_transid = UINT64_MAX } };

	search->n_pieces = 0;
	do {
		const char *at = args.buf;

		args.key.nr_items = UINT32_MAX;
		if (ioctl(fd, BTRFS_IOC_TREE_SEARCH, &args) < 0)
			return false;
		for (uint32_t i = 0; i < args.key.nr_items; i++) {
			struct btrfs_ioctl_search_header header;

			memcpy(&header, at, sizeof(header));
			add_extent(search, header.offset, at + sizeof(header), header.len);
			at += sizeof(header) + header.len;
			args.key.min_offset = header.offset + 1;
		}
	} while (args.key.nr_items > 0 && args.key.min_offset <= args.key.max_offset &&
		 search->n_pieces < search->max_pieces);
	return true;
}

/*
 * FIEMAP would also read the tree of all extents, to say which are shared. The tree can only be
 * searched forwards, so look further and further back for the extent in which the range begins.
 */
static bool search_btrfs(const struct listed_mount *mount, int fd, struct search *search)
{
	struct stat status;

	if (mount->magic != BTRFS_SUPER_MAGIC || fstat(fd, &status) < 0)
		return false;
	for (uint64_t back_bytes = COMPRESSED_EXTENT_BYTES;; back_bytes *= LOOK_BACK_FACTOR) {
		uint64_t from_bytes = search->range.start - MIN(back_bytes, search->range.start);

		if (!search_from(fd, status.st_ino, from_bytes, search))
			return false;
		if (search->saw_start || from_bytes == 0 || back_bytes >= PLAIN_EXTENT_BYTES)
			return true;
	}
}

static uint64_t place_by_fiemap(int fd, uint64_t offset_bytes)
{
	union {
		struct fiemap map;
		char room[sizeof(struct fiemap) + sizeof(struct fiemap_extent)];
	} request = { .room = { 0 } };

	request.map.fm_start = offset_bytes;
	request.map.fm_length = 1;
	request.map.fm_extent_count = 1;
	return ioctl(fd, FS_IOC_FIEMAP, &request) < 0 ? 0 : request.map.fm_extents[0].fe_physical;
}

uint64_t place_of_byte(const struct listed_mount *mount, int fd, uint64_t offset_bytes)
{
	struct placed_range piece = { 0 };
	struct search search = { { offset_bytes, offset_bytes + 1 }, &piece, .max_pieces = 1 };

	return search_btrfs(mount, fd, &search) ? piece.place : place_by_fiemap(fd, offset_bytes);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct placed_range *a = left, *b = right;

	return COMPARE(a->place, b->place) ?: COMPARE(a->range.start, b->range.start);
}

size_t places_cut_range(const struct listed_mount *mount, int fd, struct byte_range range,
			struct placed_range pieces[MAX_PIECES])
{
	struct search search = { range, pieces, .max_pieces = MAX_PIECES };
	bool in_order = true;

	if (range.end - range.start > COMPRESSED_EXTENT_BYTES && search_btrfs(mount, fd, &search))
		for (size_t i = 1; i < search.n_pieces; i++) {
			in_order &= pieces[i - 1].place <= pieces[i].place;
			/* A hole goes with the piece before it. */
			pieces[i - 1].range.end = pieces[i].range.start;
		}
	if (in_order) {
		pieces[0] = (struct placed_range){ .range = range };
		return 1;
	}
	pieces[0].range.start = range.start;
	pieces[search.n_pieces - 1].range.end = range.end;
	qsort(pieces, search.n_pieces, sizeof(*pieces), compare_pieces);
	return search.n_pieces;
}
