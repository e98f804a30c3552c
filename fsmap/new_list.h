/* Makes a list from profiles that a user wrote or collected, and warns of likely mistakes. */
#pragma once

#include "fsmap/fsmap.h"

struct new_list {
	/* The caller sets these. */
	const char *source; /* a root, a source tree or the image */
	struct image_choice image;
	bool unbound, sorted;
	struct image_edit edit;
	struct protected_files *protected;
	void (*progress)(void *context, size_t n_done, size_t n_total);
	const struct message_sink *sink;

	struct profile profile;
	struct list list;
	bool is_live; /* the list fits only the mounted file system, and must stay private */
	int partition_number; /* the root's in a whole disk, and otherwise 0 */
	size_t n_skipped, n_excluded;
};

#define ERROR_PROTECTED_FILE (-ETXTBSY)

/* These log every failure except ERROR_PROTECTED_FILE: a profile's path reached such a file. */
int new_list_add_profile(struct new_list *job, const char *name, const char *text, size_t n_bytes);
int new_list_build(struct new_list *job);

void new_list_done(struct new_list *job);
