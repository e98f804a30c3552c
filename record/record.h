/* Turns the trace of a boot, which the initramfs started, or of a command into a profile. */
#pragma once

#include "blocklist/list.h"
#include "record/figures.h"
#include "record/page_log.h"
#include "system/settings.h"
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
	uint64_t finished_ms; /* when the boot said that it was over; 0 if it never did */
	uint64_t waited_ms;   /* until then; see waiting.h */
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

/* Lets go whoever waits for the recorder. Its exit does the same. */
void record_release_waiters(struct record_result *result);

/* Ends a trace whose guard was killed, and returns whether there was one. The value may be NULL. */
bool record_remove_leftovers(const char *fault_around_bytes);

/*
 * Bytes that the devices of the local file systems have read since the root was mounted, or
 * FIGURE_UNKNOWN. reported() gives a number from the boot's report, or FIGURE_UNKNOWN.
 */
uint64_t record_count_disk_reads(uint64_t (*reported)(const void *boot, const char *key),
				 const void *boot);

/* Sets the figures that the trace shows. */
void record_measure(struct page_log *log, const struct record_result *result,
		    struct figures *figures);

/* What is named besides in a boot that was prefetched. */
struct watched_names {
	const struct list *replayed; /* may be NULL */
	struct profile used;	     /* as in struct observation */
	struct profile read; /* for each file one range, as long as all that the boot read of it */
};

void watched_names_done(struct watched_names *names);

/*
 * Puts the log's inodes and metadata blocks down to paths, in a normalized profile. state_folder is
 * where that will be kept: names from encrypted file systems are left out unless it is on one too.
 */
int record_name_pages(struct page_log *log, const struct settings *settings,
		      const char *state_folder, struct profile *profile,
		      struct watched_names *watched, struct record_result *result,
		      struct fault *fault);
