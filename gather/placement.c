/*
 * Files lie in order of first use. A file's unlisted parts are either carried along, and then pass
 * under the head in every replay, or left behind, and then split the file into more extents.
 */
#include "gather/placement.h"

#include <stdlib.h>

/* A gap up to this size is always carried along: it costs less than another command. */
#define SMALL_GAP_BYTES (8 * KIB)
/* In the time of a seek, a disk reads about this much. */
#define SEEK_BYTES (768 * KIB)
/* Other programs' seeks count for less: the boot leaves the moved parts in the cache. */
#define READER_SEEK_BYTES (SEEK_BYTES / 3)
/* The most extents that an ext4 inode holds. One more needs a tree block. */
#define EXTENTS_IN_INODE 4
/* The size of an entry in a tree block, and of the block's header. */
#define TREE_ENTRY_BYTES 12
/* Between runs of this length, seeks take a disk only 3% of its time. */
#define GOOD_RUN_BYTES (32 * MIB)

void placement_done(struct placement *placement)
{
	free(placement->pieces);
}

static uint64_t end_of(const struct piece *piece)
{
	return piece->offset_bytes + piece->length_bytes;
}

static int compare_in_files(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return COMPARE(a->file, b->file) ?: COMPARE(a->offset_bytes, b->offset_bytes);
}

static int compare_by_use(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return COMPARE(a->first_use_ms, b->first_use_ms) ?: compare_in_files(a, b);
}

/* The ascending pieces of one file. */
struct file_pieces {
	struct piece *at;
	size_t n;
	uint64_t size_bytes;
};

/* The unlisted bytes before a piece, or with index n those after the last. */
static uint64_t gap_before(const struct file_pieces *file, size_t index)
{
	uint64_t start = index > 0 ? end_of(&file->at[index - 1]) : 0;
	uint64_t end = index < file->n ? file->at[index].offset_bytes : file->size_bytes;

	return end - MIN(start, end);
}

/* Joins the pieces across every gap up to that size. */
static void carry_gaps(struct file_pieces *file, uint64_t gap_bytes)
{
	bool has_head = gap_before(file, 0) <= gap_bytes;
	bool has_tail = gap_before(file, file->n) <= gap_bytes;
	struct piece *last = file->at;

	if (has_head)
		last->length_bytes += TAKE(last->offset_bytes, 0);
	for (const struct piece *next = last + 1; next < file->at + file->n; next++) {
		if (next->offset_bytes > end_of(last) + gap_bytes)
			*++last = *next;
		else
			last->length_bytes = MAX(end_of(last), end_of(next)) - last->offset_bytes;
	}
	if (has_tail)
		last->length_bytes = MAX(end_of(last), file->size_bytes) - last->offset_bytes;
	file->n = last + 1 - file->at;
}

/* The extents that the file would have, if it carried the gaps up to that size. */
static size_t count_extents(const struct file_pieces *file, uint64_t gap_bytes)
{
	size_t n_extents = 1;

	for (size_t i = 0; i <= file->n; i++)
		if (gap_before(file, i) > gap_bytes)
			n_extents += i == 0 || i == file->n ? 1 : 2;
	return n_extents;
}

static uint32_t count_tree_blocks(size_t n_extents, uint32_t block_bytes)
{
	uint32_t n_entries = block_bytes / TREE_ENTRY_BYTES - 1, n_blocks = 0;

	while (n_extents > EXTENTS_IN_INODE) {
		n_extents = (n_extents + n_entries - 1) / n_entries;
		n_blocks += n_extents;
	}
	return n_blocks;
}

/*
 * What carrying the gaps up to that size costs, in bytes of reading. A program that reads a split
 * file whole seeks at each split, but visits each of the two places only once for each read-ahead.
 */
static uint64_t cost_of_carrying(const struct file_pieces *file, uint64_t gap_bytes,
				 uint64_t read_ahead_bytes)
{
	size_t n_extents = count_extents(file, gap_bytes);
	uint64_t n_read_aheads = 1 + file->size_bytes / MAX(read_ahead_bytes, PAGE_BYTES);
	uint64_t cost_bytes = MIN(n_extents - 1, 2 * n_read_aheads) * READER_SEEK_BYTES;

	if (n_extents > EXTENTS_IN_INODE)
		cost_bytes += SEEK_BYTES;
	for (size_t i = 0; i <= file->n; i++)
		if (gap_before(file, i) <= gap_bytes)
			cost_bytes += gap_before(file, i);
	return cost_bytes;
}

/* Leaving one more gap behind costs less than two seeks, so no wider one is tried. */
static uint64_t choose_gap_bytes(const struct file_pieces *file, uint64_t read_ahead_bytes)
{
	uint64_t best_bytes = SMALL_GAP_BYTES, least_cost = UINT64_MAX;

	for (uint64_t gap_bytes = SMALL_GAP_BYTES; gap_bytes <= 2 * SEEK_BYTES;
	     gap_bytes += gap_bytes / 4) {
		uint64_t cost = cost_of_carrying(file, gap_bytes, read_ahead_bytes);

		if (cost < least_cost) {
			least_cost = cost;
			best_bytes = gap_bytes;
		}
	}
	return best_bytes;
}

/* Rewrites the file's pieces, and appends them to the placement, whose array they lie in. */
static void add_file(struct placement *placement, struct file_pieces file,
		     struct placement_disk disk)
{
	uint32_t first_use_ms = TIME_UNKNOWN;

	for (size_t i = 0; i < file.n; i++)
		first_use_ms = MIN(first_use_ms, file.at[i].first_use_ms);
	carry_gaps(&file, SMALL_GAP_BYTES);
	carry_gaps(&file, choose_gap_bytes(&file, disk.read_ahead_bytes));
	file.at->n_tree_blocks = count_tree_blocks(count_extents(&file, 0), disk.block_bytes);
	for (size_t i = 0; i < file.n; i++) {
		file.at[i].first_use_ms = first_use_ms;
		placement->n_bytes += file.at[i].length_bytes;
		placement->pieces[placement->n_pieces++] = file.at[i];
	}
	placement->n_files++;
}

int placement_choose(const struct list *list, const bool *may_move, struct placement_disk disk,
		     struct placement *ret)
{
	struct piece *pieces = calloc(list->n_extents + 1, sizeof(*pieces));
	size_t n_listed = 0;

	if (!pieces)
		return -ENOMEM;
	for (const struct list_extent *extent = list->extents;
	     extent < list->extents + list->n_extents; extent++) {
		uint64_t start = round_down(extent->offset_bytes, disk.block_bytes);
		uint64_t end =
			round_up(extent->offset_bytes + extent->length_bytes, disk.block_bytes);

		if (extent->kind == EXTENT_DATA && may_move[extent->file] &&
		    list_extent_has_address(list, extent))
			pieces[n_listed++] = (struct piece){ .offset_bytes = start,
							     .length_bytes = end - start,
							     .file = extent->file,
							     .first_use_ms = extent->first_use_ms };
	}
	qsort(pieces, n_listed, sizeof(*pieces), compare_in_files);

	*ret = (struct placement){ .pieces = pieces };
	for (size_t first = 0, end = 0; first < n_listed; first = end) {
		uint32_t file = pieces[first].file;
		uint64_t size_bytes = round_up(list->files[file].size_bytes, disk.block_bytes);

		while (end < n_listed && pieces[end].file == file)
			end++;
		add_file(ret, (struct file_pieces){ pieces + first, end - first, size_bytes },
			 disk);
	}
	qsort(pieces, ret->n_pieces, sizeof(*pieces), compare_by_use);
	return 0;
}

static uint64_t room_bytes(const struct byte_range *room)
{
	return room->end - room->start;
}

static int compare_largest_first(const void *left, const void *right)
{
	return COMPARE(room_bytes(right), room_bytes(left)) ?: compare_range_starts(left, right);
}

bool placement_has_few_runs(uint64_t n_runs, uint64_t n_bytes)
{
	return n_runs <= 2 + n_bytes / GOOD_RUN_BYTES;
}

size_t placement_choose_rooms(struct byte_range *rooms, size_t n_rooms, uint64_t n_bytes)
{
	size_t n_chosen = 0;

	if (n_rooms == 0)
		return 0;
	qsort(rooms, n_rooms, sizeof(*rooms), compare_largest_first);
	for (size_t i = 1; i < n_rooms && room_bytes(&rooms[i]) >= n_bytes; i++) {
		struct byte_range smaller = rooms[i];

		if (room_bytes(&smaller) < room_bytes(rooms)) {
			rooms[i] = rooms[0];
			rooms[0] = smaller;
		}
	}
	for (uint64_t total_bytes = 0; n_chosen < n_rooms && total_bytes < n_bytes; n_chosen++)
		total_bytes += room_bytes(&rooms[n_chosen]);
	qsort(rooms, n_chosen, sizeof(*rooms), compare_range_starts);
	return n_chosen;
}

int placement_fit(struct placement *placement, const struct byte_range *rooms, size_t n_rooms)
{
	struct placement fitted = { .pieces = calloc(placement->n_pieces + n_rooms + 1,
						     sizeof(*fitted.pieces)) };
	uint64_t used_bytes = 0;
	size_t room = 0;

	if (!fitted.pieces)
		return -ENOMEM;
	for (size_t i = 0; i < placement->n_pieces && room < n_rooms; i++) {
		struct piece rest = placement->pieces[i];

		fitted.n_files += i == 0 || rest.file != placement->pieces[i - 1].file;
		while (rest.length_bytes > 0 && room < n_rooms) {
			struct piece *part = &fitted.pieces[fitted.n_pieces++];

			*part = rest;
			part->target_bytes = rooms[room].start + used_bytes;
			part->length_bytes =
				MIN(rest.length_bytes, rooms[room].end - part->target_bytes);
			rest.n_tree_blocks = 0;
			rest.offset_bytes += part->length_bytes;
			rest.length_bytes -= part->length_bytes;
			fitted.n_bytes += part->length_bytes;
			used_bytes += part->length_bytes;
			if (used_bytes == room_bytes(&rooms[room])) {
				used_bytes = 0;
				room++;
			}
		}
	}
	placement_done(placement);
	*placement = fitted;
	return 0;
}
