/* A list laid out on one disk for a simulation. What the list does not say is made up. Pure. */
#pragma once

#include "blocklist/list.h"

/* All zeroes is an empty one. */
struct disk_placement {
	/*
	 * Owns only its extents. All have an address, from the start of the disk, on which the file
	 * systems follow one another. Made-up metadata comes first, and then the list's own order.
	 */
	struct list list;
	const char *kernel_release; /* the data of other kernels is left out; NULL if none is */
	bool made_up_metadata[MAX_FILESYSTEMS];
	bool made_up_addresses;
	uint32_t *data;	      /* the numbers of the data extents, by file and offset */
	uint32_t *first_data; /* for each file and one more: where its part of that begins */
};

/* The list and the release, which may be NULL, must outlive the result. */
int disk_placement_make(const struct list *list, const char *kernel_release,
			struct disk_placement *ret);
void disk_placement_done(struct disk_placement *layout);

/* In whole pages. A list need not know a file's size, but no file ends before its extents. */
uint64_t disk_placement_file_bytes(const struct disk_placement *layout, uint32_t file);

/*
 * For a file with data: the address of an offset, and how far the file goes on from there in one
 * piece. Bytes that are not listed are taken to lie in line with the nearest that are.
 */
uint64_t disk_placement_locate(const struct disk_placement *layout, uint32_t file,
			       uint64_t offset_bytes, uint64_t *ret_length_bytes);
