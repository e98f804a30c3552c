/* How well a profile fits a system: what was skipped or renamed, and the share that was found. */
#pragma once

#include "base/table.h"
#include "blocklist/profile.h"

struct skipped_path {
	char *path;
	const char *cause;
	uint64_t n_bytes; /* that the profile asks for; 0 if none, or if that is unknown */
};

struct followed_path {
	char *path;
	char *origin; /* the same for all spellings of one old file, as under /lib and /usr/lib */
	char *successor;
};

struct share {
	double found, total;
};

/* All zeroes is an empty one. */
struct fit {
	struct skipped_path *skipped; /* in the order of their paths, once measured */
	size_t n_skipped, skipped_capacity;
	struct followed_path *followed; /* must be noted in the order of their paths */
	size_t n_followed, followed_capacity;
	struct table uncounted; /* keys: whole folders, and paths outside an image of /usr */

	uint64_t unknown_bytes; /* what a file of unknown size counts as */
	struct share all;
	struct share recorded; /* of the entries that come from a recording */
};

void fit_done(struct fit *fit);

/* These copy the paths. The cause must outlive the fit. */
int fit_note_skipped(struct fit *fit, const char *path, const char *cause);
int fit_note_followed(struct fit *fit, const char *path, const char *origin, const char *successor);
int fit_note_uncounted(struct fit *fit, const char *path);

/* Sets the shares. profile is normalized, and as it was before any rename. */
int fit_measure(struct fit *fit, const struct profile *profile, const struct profile *patterns);

/* From 0 to 1. Nothing is missing from an empty share. */
static inline double share_value(struct share share)
{
	return share.total > 0 ? share.found / share.total : 1;
}

/* Rounded down to a tenth, so that a share that misses a limit never seems to reach it. */
static inline double share_percent(struct share share)
{
	return share.total > 0 ? (double)(unsigned)(1000 * share.found / share.total) / 10 : 100;
}

static inline bool share_is_below(struct share share, double percent)
{
	return 100 * share.found < percent * share.total;
}
