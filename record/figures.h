/* What was measured of one boot. As text it is one line of KEY=NUMBER words. */
#pragma once

#include <stdio.h>

#include "base/util.h"

#define FIGURE_UNKNOWN UINT64_MAX

enum figure {
	FIGURE_TIME,	    /* seconds since 1970 */
	FIGURE_RECORDED,    /* 1 for the cold boot that made the list */
	FIGURE_LIMIT_BYTES, /* set by backoff */
	FIGURE_BOOT_MS,
	FIGURE_WORKING_MS, /* the time since the root was mounted with CPU or disk busy */
	FIGURE_REPLAY_MS,
	FIGURE_HELD_MS,
	FIGURE_PREFETCHED_BYTES,
	FIGURE_MISSED_BYTES,
	FIGURE_BULK_BYTES, /* read by a backup or the like, and neither listed nor learnt */
	FIGURE_USED_BYTES, /* the rest come from events; these four count prefetched file data */
	FIGURE_WASTED_BYTES,
	FIGURE_EVICTED_BYTES,
	FIGURE_EVICTED_UNUSED_BYTES,
	FIGURE_PAGES_ADDED,
	FIGURE_PAGES_EVICTED,
	FIGURE_PAGES_EVICTED_UNUSED,
	FIGURE_RECLAIMS,
	FIGURE_RECLAIM_US,
	FIGURE_RECLAIM_MAX_US,
	FIGURE_LOST_EVENTS,
	N_FIGURES,
};

extern const char *const figure_names[N_FIGURES];

struct figures {
	uint64_t of[N_FIGURES];
};

struct figures figures_unknown(void);

/* For any set of named numbers. Printing skips unknown values, and parsing unknown names. */
void numbers_print(FILE *stream, const char *const *names, const uint64_t *values, size_t n);
void numbers_parse(const char *line, const char *const *names, uint64_t *values, size_t n);

static inline struct figures figures_parse(const char *line)
{
	struct figures figures = figures_unknown();

	numbers_parse(line, figure_names, figures.of, N_FIGURES);
	return figures;
}
