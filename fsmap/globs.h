/* Finds the files that a profile's patterns stand for. bootwarm-profile(5) has the syntax. */
#pragma once

#include "fsmap/fsmap.h"
#include "fsmap/renames/fit.h"

/*
 * Gives a normalized profile with a copy of a pattern's entry for each of its matches. A pattern
 * with no match is noted as skipped. The fault is set on every failure.
 */
int globs_expand(struct fsmap *map, const struct profile *patterns, struct fit *fit,
		 struct profile *ret, struct fault *fault);
