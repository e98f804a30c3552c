/* Turns the trace that the initramfs started into a profile. */
#pragma once

#include "blocklist/settings.h"
#include "record/page_log.h"

enum record_end {
	RECORD_SETTLED,
	RECORD_DONE,
	RECORD_DEADLINE,
	RECORD_SHUTDOWN, /* after the boot had finished; a shutdown before that is -EINTR */
};

struct record_result {
	enum record_end end;
	uint64_t n_events, n_lost_events;
	uint64_t n_unnamed_files; /* read, still there, and yet not found */
};

/* Whether this kernel can record. The fault names what is missing. Changes nothing. */
int record_check_kernel(struct fault *fault);
int record_check_exact(struct fault *fault);

/*
 * Collects the boot's trace until the recording ends. -ENOENT if this boot is not being traced,
 * -EBUSY if another recorder has the trace. log starts as all zeroes. The fault is set on failure.
 */
int record_boot(const struct settings *settings, struct page_log *log, struct record_result *ret,
		struct fault *fault);

/*
 * Puts the log's inodes and metadata blocks down to paths, in a normalized profile. state_folder is
 * where that will be kept: names from encrypted file systems are left out unless it is on one too.
 */
int record_name_pages(struct page_log *log, const struct settings *settings,
		      const char *state_folder, struct profile *profile,
		      struct record_result *result, struct fault *fault);
