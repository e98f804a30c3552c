/*
 * Asks a file system where data lies that has no address in the list. The answer is a place: a
 * number that ascends along the disk. It serves only for sorting.
 */
#pragma once

#include "base/range.h"
#include "system/listed_mount.h"

#define MAX_PIECES 512

struct placed_range {
	uint64_t place;
	struct byte_range range; /* in the file */
};

/* 0 if unknown, as for a hole or for data that is kept with the inode. */
uint64_t place_of_byte(const struct listed_mount *mount, int fd, uint64_t offset_bytes);

/*
 * Cuts a range of a btrfs file into pieces that ascend along the disk and cover it exactly. Returns
 * how many: 1 if the range is in order already, or if its places are unknown.
 */
size_t places_cut_range(const struct listed_mount *mount, int fd, struct byte_range range,
			struct placed_range pieces[MAX_PIECES]);
