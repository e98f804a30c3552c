/* Collects the trace of a boot, measures it, and makes a profile of a boot or a command. */
#pragma once

#include "record/figures.h"
#include "record/walk_state.h"
#include "system/status_file.h"
#include "trace/trace.h"

enum record_end {
	RECORD_SETTLED,
	RECORD_DONE,
	RECORD_DEADLINE,
	RECORD_SHUTDOWN, /* after the boot had finished; a shutdown before that is -EINTR */
};

struct record_result {
	enum record_end end;
	int signal_fd;
	uint64_t finished_ms; /* when the boot signalled its end; 0 if it never did */
	uint64_t waited_ms;   /* idle time before that; see waiting.h */
	bool no_login;	      /* a login screen was still waiting at the end */
	bool removals_traced, reclaim_traced;
	uint64_t n_events, n_lost_events;
	uint64_t n_unnamed_files; /* read, still there, and yet not found */
};

/*
 * Collects the boot's trace until the recording ends. -ENOENT if this boot is not being traced,
 * -EBUSY if another recorder has the trace. log starts with no pages. The fault is set on failure.
 */
int record_boot(const struct settings *settings, struct page_log *log, struct record_result *ret,
		struct fault *fault);

/* Lets `done --wait` return. The recorder's exit does the same. */
void record_release_waiters(struct record_result *result);

/* Ends the boot's trace and returns true if its guard was killed. The saved value may be NULL. */
bool record_remove_leftovers(const char *fault_around_bytes);

/* Bytes that local file systems' devices have read since the root's mount, or FIGURE_UNKNOWN. */
uint64_t record_count_disk_reads(const struct status_file *boot);

/* Sets the figures that the trace shows. */
void record_measure(struct page_log *log, const struct record_result *result,
		    struct figures *figures);

void watched_names_done(struct watched_names *names);

/*
 * Finds paths for the log's inodes and metadata blocks, and makes a normalized profile. Names from
 * encrypted file systems are left out unless state_folder, where it will be kept, is on one too.
 */
int record_name_pages(struct page_log *log, const struct settings *settings,
		      const char *state_folder, struct profile *profile,
		      struct watched_names *watched, struct record_result *result,
		      struct fault *fault);

/* Does the work of record_name_pages() on any tree. Returns how many files stay unnamed. */
int record_walk_mounts(struct walk *walk);
