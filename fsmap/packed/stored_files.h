/* Finds how a packed image stores the files of a list. */
#pragma once

#include "fsmap/fsmap.h"
#include "fsmap/packed/stored_runs.h"

/* All zeroes is an empty one. */
struct stored_files {
	struct stored_runs runs;
	size_t *first_run; /* for each file of the list, and then the end of the runs */
	bool *is_found;	   /* the file lies on a packed file system, with its listed size */
};

/* The fault is a clause, and is set on every failure. */
int stored_files_find(struct fsmap *image, const struct list *list, struct stored_files *ret,
		      struct fault *fault);
void stored_files_done(struct stored_files *files);
