/* What the exclude settings keep out of lists. bootwarm.conf(5) tells how a value is read. */
#pragma once

#include "system/settings.h"
#include "fsmap/fsmap.h"

struct staleness;

/* All zeroes excludes nothing. */
struct exclusions {
	char **patterns;
	size_t n_patterns, capacity;
	struct fsmap *map; /* whose bind mounts count; it must outlive this */
};

void exclusions_done(struct exclusions *exclusions);

/* Looks the values up in the map's root. The fault is set on every failure. */
int exclusions_load(struct exclusions *exclusions, const struct settings *settings,
		    struct fsmap *map, struct fault *fault);

/* For a path through no symlink. */
bool exclusions_cover(const struct exclusions *exclusions, const char *path);

/* The entries that stay keep their order. */
void exclusions_drop(const struct exclusions *exclusions, struct profile *profile);

/*
 * Drops the entries that are covered or lead through a covered name, and keeps the map out of those
 * names from now on. The exclusions must last while the map is used. The fault is set on failure.
 */
int exclusions_enforce(const struct exclusions *exclusions, struct profile *profile,
		       struct fault *fault);

/* The same for a list's mended profile, and calls stale what it drops. */
int staleness_add_excluded(struct staleness *staleness, const struct exclusions *exclusions,
			   const struct list *list, struct profile *profile, struct fault *fault);
