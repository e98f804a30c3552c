/* Turns the trace that the initramfs started into a profile. */
#pragma once

#include "blocklist/profile.h"
#include "blocklist/settings.h"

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

/*
 * Collects the boot's trace until the recording ends, and gives a normalized profile.
 * state_folder is where it will be kept: names from encrypted file systems are left out unless
 * that folder is encrypted too. -ENOENT if this boot is not being traced, -EBUSY if another
 * recorder has the trace. The fault is set on every failure.
 */
int record_boot(const struct settings *settings, const char *state_folder, struct profile *ret,
		struct record_result *ret_result, struct fault *fault);
