/* What the exclude settings keep out of lists. bootwarm.conf(5) tells how a value is read. */
#pragma once

#include "system/settings.h"
#include "base/table.h"
#include "fsmap/fsmap.h"

/* All zeroes excludes nothing. */
struct exclusions {
	struct table patterns; /* as keys */
	struct fsmap *map;     /* for its bind mounts; must outlive the exclusions */
};

void exclusions_done(struct exclusions *exclusions);

/* Resolves the settings' paths in the map's root. The fault is set on every failure. */
int exclusions_load(struct exclusions *exclusions, const struct settings *settings,
		    struct fsmap *map, struct fault *fault);

/* The path must contain no symlink. */
bool exclusions_cover(const struct exclusions *exclusions, const char *path);

/* Drops the entries whose own path is covered. The others keep their order. */
void exclusions_drop(const struct exclusions *exclusions, struct profile *profile);

/*
 * Also drops the entries that lead through a covered path, and keeps the map out of those paths
 * from now on. The exclusions must last while the map is used. The fault is set on failure.
 */
int exclusions_enforce(const struct exclusions *exclusions, struct profile *profile,
		       struct fault *fault);

/* Like exclusions_enforce(), and adds the dropped paths to a table of keys. */
int exclusions_enforce_noting(const struct exclusions *exclusions, struct profile *profile,
			      struct table *dropped);
