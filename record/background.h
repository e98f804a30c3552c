/*
 * Keeps what background tasks read apart from the rest of a boot. If it stays little, it joins the
 * boot's log at the end. If it is bulk, as a backup's or an indexer's is, it is left out.
 */
#pragma once

#include "record/page_log.h"
#include "record/task_priorities.h"

/* All zeroes is an empty one. */
struct background {
	struct task_priorities priorities;
	struct page_log log;
	struct table inodes;	   /* of which it has read pages; a set of struct inode_key */
	uint64_t n_unlogged_pages; /* read after the log had filled */
};

void background_done(struct background *background);

/* page_log_mark() for the boot's log or for the background's, whichever the task belongs to. */
int background_sort_mark(struct background *background, struct page_log *boot, uint32_t pid,
			 struct page_event event);

/* Call it before the boot's log is sealed. */
int background_settle(struct background *background, struct page_log *boot);
