/* Follows the renames since a profile was made, as a refresh does since a list was made. */
#pragma once

#include "fsmap/fsmap.h"
#include "fsmap/renames/fit.h"

/*
 * Gives a normalized profile's entries under the names that their files have now, and notes each
 * rename in the fit. For a shared list it also drops, and notes as skipped, the paths that are
 * gone.
 */
int follow_renames(struct fsmap *map, const struct profile *profile, enum list_readers readers,
		   struct fit *fit, struct profile *ret);
