/* Gives a profile the form of a list, with no system to map it on. */
#pragma once

#include "fsmap/renames/renames.h"

/* Where else to look for what a profile does not say about a path. */
struct size_hints {
	const struct profile *profile; /* normalized */
	struct list_index list;	       /* may be empty */
};

/*
 * Makes an unbound list, with no text in it, from a normalized profile. A whole file of unknown
 * size gets one page, and its path becomes a key of unsized. -E2BIG past a list's limits.
 */
int made_up_list(const struct profile *profile, const struct size_hints *hints, struct list *ret,
		 struct table *unsized);

/* A list's normalized profile, with the list's own extents as the ranges of its files. */
int profile_as_mapped(const struct list_index *list, struct profile *ret, struct fault *fault);
