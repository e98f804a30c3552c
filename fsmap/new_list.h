/* Makes a list from profiles that a user wrote or collected, and warns of likely mistakes. */
#pragma once

#include "fsmap/fsmap.h"
#include "fsmap/renames/fit.h"

/* A recording that has lost more than this was probably made on another system. */
#define RECORDED_MIN_FIT_PERCENT 50

struct new_list {
	/* The caller sets these. */
	const char *source; /* a root, a source tree or the image */
	struct image_choice image;
	bool unbound, sorted;
	bool has_min_fit; /* otherwise only recorded entries must fit */
	double min_fit_percent;
	struct image_edit edit;
	struct protected_files *protected;
	void (*progress)(void *context, size_t n_done, size_t n_total);
	const struct message_sink *sink;

	struct profile profile, patterns; /* as they were given */
	struct profile mapped;		  /* with renames followed and patterns expanded */
	struct list list;
	struct fit fit;
	bool is_live; /* the list fits only the mounted file system, and must stay private */
	int partition_number; /* the root's in a whole disk, and otherwise 0 */
	int usr_partition_number;
	size_t n_excluded;
};

#define ERROR_PROTECTED_FILE (-ETXTBSY)
/* The fit is below its minimum. The list and the fit are set, and no image was changed. */
#define ERROR_POOR_FIT (-EDOM)

/* These log every failure except ERROR_PROTECTED_FILE: a profile's path reached such a file. */
int new_list_add_profile(struct new_list *job, const char *name, const char *text, size_t n_bytes);
int new_list_build(struct new_list *job);

void new_list_done(struct new_list *job);
