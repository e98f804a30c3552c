/* Moves the listed blocks of an ext image together, with those of the listed folders. */
#pragma once

#include "fsmap/fsmap.h"

struct image_gathering {
	uint64_t n_filesystems, n_files, n_folders, moved_bytes;
	uint64_t n_runs;	/* of blocks, in which the gathered data lies */
	uint64_t left_bytes;	/* left in place for lack of room */
	uint64_t missing_bytes; /* by how much a larger file system would do better; or 0 */
	bool was_gathered;	/* as well as the room allows, so nothing was moved */
};

/* The move_blocks of a struct image_edit, whose context is a struct image_gathering. */
int image_gather(void *context, struct ext *ext, const struct list *list, unsigned filesystem,
		 struct fault *fault);
