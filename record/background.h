/*
 * Keeps the reads of background tasks apart from the rest of a boot. A small amount joins the
 * boot's log at the end. Bulk reading, such as a backup's or an indexer's, is left out.
 */
#pragma once

#include "record/page_log.h"
#include "record/task_priorities.h"

/* All zeroes is empty. */
struct background {
	struct task_priorities priorities;
	struct page_log log;
	struct table inodes;	   /* the files read: a set of struct inode_key */
	uint64_t n_unlogged_pages; /* read after the log had filled */
};

void background_done(struct background *background);

/* page_log_mark() for the boot's log or for the background's, whichever the task belongs to. */
int background_mark(struct background *background, struct page_log *boot, uint32_t pid,
		    struct page_event event);

/* Moves what the boot needs into its log, which must not be sealed yet. */
int background_settle(struct background *background, struct page_log *boot);
