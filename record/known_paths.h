/* For sources that see paths and not inodes. Each path stands in the page log for its file. */
#pragma once

#include "record/page_log.h"

/* The value in page_log.paths, whose key is the path. */
struct known_path {
	struct inode_key key; /* for page_log_mark() and page_log_note_lookup() */
	/* 0 if not seen. In another mount namespace, the path may be that of another file. */
	uint64_t inode;
	bool is_program; /* a process ran it */
	bool is_code;	 /* mapped to be executed */
	bool is_mapped;

	/* Only `run` sets the rest. */
	bool is_predicted;	     /* the loader needs it, by the program's headers */
	bool stayed;		     /* it was still mapped when the start was over */
	uint32_t n_looks, last_look; /* that found it mapped */
	uint32_t n_new_chunks;	     /* in the look that is under way */
	double n_waits;		     /* its estimated share of the major faults */
	uint64_t mapped_bytes;	     /* where its last mapping ends */
	bool is_prefetched;
	uint32_t opened_ms;
	uint64_t open_bytes;		 /* its size, if it was seen open */
	uint64_t position, waited_bytes; /* its last offset, and that of the last pread() */
	uint64_t guessed_bytes;
};

/*
 * Notes a lookup of a path and of each folder above it. The path is absolute and tidy, and only its
 * last name may be a symlink. NULL if it is not absolute, too long, or the log is full.
 */
struct known_path *known_path_note(struct page_log *log, const char *path, uint32_t time_ms);

struct known_path *known_path_find(const struct page_log *log, const char *path);

/* Marks the pages that hold some bytes of the file as used. */
int known_path_use(struct page_log *log, const struct known_path *file, uint64_t offset_bytes,
		   uint64_t length_bytes, uint32_t time_ms);
