/* Decides which bytes a gathering moves, in what order, and into which room. Does no I/O. */
#pragma once

#include "base/range.h"
#include "blocklist/list.h"

/* Part of a file that moves as one. It may end past the file's end, by less than a unit. */
struct piece {
	uint64_t offset_bytes, length_bytes;
	uint64_t target_bytes; /* set by placement_fit() */
	uint32_t file;
	uint32_t first_use_ms; /* of the file's data */
	bool adds_tree_block;  /* on the first piece of a file that is split that much */
};

/* In the order in which the pieces are to lie. A file's are adjacent, and ascend. */
struct placement {
	struct piece *pieces;
	size_t n_pieces;
	uint64_t n_files, n_bytes;
};

void placement_done(struct placement *placement);

/* may_move has an element for each file. Pieces begin and end at multiples of unit_bytes. */
int placement_choose(const struct list *list, const bool *may_move, uint32_t unit_bytes,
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
