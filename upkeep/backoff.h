/* Decides when boots prefetch less, or nothing, and when they try again. Does no I/O. */
#pragma once

#include "record/figures.h"

enum backoff_cause {
	BACKOFF_NONE,
	BACKOFF_EVICTED,
	BACKOFF_SLOWER,
};

enum backoff_field {
	BACKOFF_CAUSE,
	BACKOFF_LIMIT_BYTES,	/* with a cause: the most that the next boot prefetches */
	BACKOFF_BOOTS_LEFT,	/* until the whole list is tried again */
	BACKOFF_RELAPSES,	/* earlier backoffs; each doubles the length of the next */
	BACKOFF_EVICTING_BOOTS, /* these three count boots in a row */
	BACKOFF_SLOW_BOOTS,
	BACKOFF_GOOD_BOOTS,
	BACKOFF_COLD_MS, /* the last boot with no prefetch */
	BACKOFF_COLD_WORKING_MS,
	BACKOFF_WARM_MS, /* the fastest of the slow prefetched boots */
	N_BACKOFF_FIELDS,
};

extern const char *const backoff_names[N_BACKOFF_FIELDS];

/* All zeroes is a fresh start. */
struct backoff {
	uint64_t of[N_BACKOFF_FIELDS];
};

/* Updates the backoff with the figures of one more boot. */
void backoff_update(struct backoff *backoff, const struct figures *boot);
