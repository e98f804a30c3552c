/* Gives a profile the form of a list, with no system to map it on. */
#pragma once

#include "fsmap/renames/renames.h"

/* Where else to look for what a profile does not say about a path. */
struct size_hints {
	bool is_old;		       /* they come from the old side */
	const struct profile *profile; /* normalized */
	struct list_index list;	       /* may be empty */
	struct table asked_ends; /* by path: how far the list's profile reaches past a file's end */
};

/* The whole files for which a profile gives no size. */
struct missing_sizes {
	struct table unsized; /* keys: those that no hint tells of either. Each gets one page. */
	size_t n_borrowed;    /* the others */
};

/* Makes an unbound list, with no text in it, from a normalized profile. -E2BIG past its limits. */
int made_up_list(const struct profile *profile, const struct size_hints *hints, struct list *ret,
		 struct missing_sizes *missing);

/*
 * The normalized profile of the hints' list, with the list's own extents as the ranges of its
 * files. Fills in asked_ends.
 */
int profile_as_mapped(struct size_hints *hints, struct profile *ret, struct fault *fault);
