/* Reads a list into the page cache. Shared by the initramfs program and the command line. */
#pragma once

#include "blocklist/list.h"
#include "system/settings.h"

struct replay_result {
	uint64_t data_bytes, metadata_bytes; /* asked of the kernel */
	uint64_t n_files;
	uint64_t n_skipped_files; /* gone, unreadable, or no longer a regular file */
	uint64_t n_stale_files;	  /* since the list was made */
	uint64_t guessed_bytes;	  /* in files whose used pages are not known */
	uint64_t n_batches;	  /* finished */
	uint64_t idle_ms;	  /* spent waiting for file systems to be mounted */
	unsigned n_read_errors;	  /* too few to give up for */
	enum disk_kind disk;
	bool lacks_filesystem; /* a listed one was never found mounted */
	bool awaited;	       /* the root switch should still wait */
	const char *reason;    /* why less than the list was read, or NULL */
};

/* For a progress callback to say that the boot has stopped waiting. */
#define REPLAY_NOT_AWAITED 1

struct replay_job {
	const struct list *list;
	int root_fd;
	const struct settings *settings;
	/* The boot runs beside the replay, and its reads and its memory come first. */
	bool at_boot;
	const uint64_t *limit_bytes; /* set by backing off; may be NULL */
	/* May be NULL. Called as reads finish; a negative result ends the replay with that error.
	 */
	int (*progress)(void *context, const struct replay_result *so_far);
	void *context;
};

/*
 * Returns when the reads have finished. Metadata is left out if the device cannot be opened.
 * -ESTALE if the list is another file system's. The fault is set on every failure.
 */
int replay_run(const struct replay_job *job, struct replay_result *ret, struct fault *fault);
