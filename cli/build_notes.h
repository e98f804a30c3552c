/* What build tells its user about a profile: paths that were skipped, and why a list has no data.
 */
#pragma once

#include "fsmap/fsmap.h"

struct build_notes {
	const struct profile *profile;
	size_t n_skipped, n_renamed;
	size_t n_lone_folders; /* named with none of their files, as if they stood for them */
	const char *first_lone_folder;
};

/* The profile is normalized, and must outlive the notes. */
struct fsmap_listener build_notes_listen(struct build_notes *notes, const struct profile *profile);

/* Sums up the paths that were too many to name. */
void build_notes_end(const struct build_notes *notes);

/* Warns if the list holds less than its user is likely to expect, and refuses an empty one. */
int build_notes_judge(const struct build_notes *notes, const struct list *list);
