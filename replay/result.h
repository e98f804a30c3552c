/* What a replay has done. */
#pragma once

#include "system/settings.h"

struct replay_result {
	uint64_t data_bytes, metadata_bytes; /* asked of the kernel */
	uint64_t n_files, n_stale_files;
	uint64_t n_skipped_files; /* gone, unreadable, or no longer a regular file */
	uint64_t guessed_bytes;	  /* in files whose used pages are not known */
	uint64_t n_batches;	  /* finished */
	uint64_t idle_ms;	  /* spent waiting for file systems to be mounted */
	unsigned n_read_errors;	  /* too few to stop the replay */
	enum disk_kind disk;	  /* of the root */
	bool lacks_filesystem;	  /* a listed one was never found mounted */
	bool awaited;		  /* the root switch should still wait */
	const char *reason;	  /* why less than the list was read, or NULL */
};
