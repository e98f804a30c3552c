/* Decides which bytes a gathering moves, in what order, and into which room. Does no I/O. */
#pragma once

#include "base/range.h"
#include "blocklist/list.h"

/* Part of a file that moves as one. It may end past the file's end, by less than a block. */
struct piece {
	uint64_t offset_bytes, length_bytes;
	uint64_t target_bytes; /* set by placement_fit() */
	uint32_t file;
	uint32_t first_use_ms;	/* of the file's data */
	uint32_t n_tree_blocks; /* that the splits need; on a file's first piece */
};

/* In the order in which the pieces are to lie. A file's are adjacent, and ascend. */
struct placement {
	struct piece *pieces;
	size_t n_pieces;
	uint64_t n_files, n_bytes;
};

void placement_done(struct placement *placement);

struct placement_disk {
	uint32_t block_bytes; /* pieces begin and end at its multiples */
	uint64_t read_ahead_bytes;
};

/* may_move has an element for each file. */
int placement_choose(const struct list *list, const bool *may_move, struct placement_disk disk,
		     struct placement *ret);

/* Whether n_bytes in that many runs read about as fast as in one. */
bool placement_has_few_runs(uint64_t n_runs, uint64_t n_bytes);

/*
 * Moves the best rooms for n_bytes to the front, by address, and returns how many they are: the
 * smallest that is large enough, or else the largest ones. They may hold less than n_bytes.
 */
size_t placement_choose_rooms(struct byte_range *rooms, size_t n_rooms, uint64_t n_bytes);

/* Fills the rooms in order. Splits a piece where a room ends, and drops what does not fit. */
int placement_fit(struct placement *placement, const struct byte_range *rooms, size_t n_rooms);
