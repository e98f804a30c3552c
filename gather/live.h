/* Has the kernel move a mounted ext4's listed blocks together. Nothing may be running from it. */
#pragma once

#include "gather/placement.h"
#include "system/listed_mount.h"

struct live_move {
	const struct list *list;
	const struct listed_mount *mount; /* as remount_for_moving() leaves it */
	/* Called often. Returns false to stop; what has moved stays moved. */
	bool (*may_go_on)(void *context, uint64_t n_bytes_done);
	void *context;
	uint64_t moved_bytes; /* grows */
};

/*
 * Skips the files that have changed, are not root's, or cannot move. -ECANCELED if it was told to
 * stop. Whatever the result, every file has its data. The fault is set on failure.
 */
int live_move_run(struct live_move *move, const struct placement *placement, struct fault *fault);
