/* What has changed under a list, and the profile that fits the system as it is now. */
#pragma once

#include "fsmap/fsmap.h"

enum stale_cause {
	STALE_NOT,
	STALE_GONE,
	STALE_KIND,
	STALE_ELSEWHERE,
	STALE_SUPERSEDED,
	STALE_REPLACED,
	STALE_REUSED,
	STALE_CUT_SHORT,
	STALE_REWRITTEN,
	STALE_MOVED,
	STALE_METADATA,
	STALE_UNMAPPED,
	STALE_NEW_KERNEL,
	STALE_UNBOUND,
	STALE_FILESYSTEM,
	STALE_EXCLUDED,
};

struct stale_entry {
	char *path;
	char *successor; /* the path that takes its place, or NULL */
	uint64_t listed_bytes;
	enum stale_cause cause;
};

/* All zeroes means that nothing is stale. */
struct staleness {
	struct stale_entry *entries; /* in the order of their paths */
	size_t n_entries, capacity;
	/* Their names have changed, which does not make them stale while their blocks stay. */
	struct profile touched_folders;
	size_t n_unchecked;  /* closed to this user, or unreadable; they are kept */
	bool loses_metadata; /* the list has some, and the device cannot be read to map it again */
	/* Of the regular files that should be there, and of those found, under any name. */
	size_t n_expected, n_found;
};

void staleness_done(struct staleness *staleness);

static inline bool staleness_lacks_most(const struct staleness *staleness)
{
	return staleness->n_found * 2 < staleness->n_expected;
}

struct list_kind {
	bool learns; /* a boot will replace each guess, so none is widened twice */
	enum list_readers readers;
};

/*
 * Maps the list's normalized profile again and compares. Mends the profile: what is gone is dropped
 * or followed to its new name, and the ranges of a changed file are guessed. A private list keeps
 * its entries on a file system that is not mounted. The fault is set on every failure.
 */
int fsmap_find_stale(struct fsmap *map, const struct list *list, struct list_kind kind,
		     struct profile *profile, struct staleness *ret, struct fault *fault);
