/* What build tells its user about a profile: paths that were skipped, and why a list has no data.
 */
#pragma once

#include "fsmap/fsmap.h"

struct build_notes {
	const struct profile *profile;
	const char **skip_causes; /* one for each entry; NULL if it is listed */
	size_t n_skipped, n_renamed;
	size_t n_lone_folders; /* named with none of their files, as if they stood for them */
	const char *first_lone_folder;
};

/* The profile is normalized, and must outlive the notes. */
int build_notes_listen(struct build_notes *notes, const struct profile *profile,
		       struct fsmap_listener *ret);
void build_notes_done(struct build_notes *notes);

/* Counts the skipped paths, and names the first few. */
void build_notes_end(struct build_notes *notes);

/* Warns if the list holds less than its user is likely to expect, and refuses an empty one. */
int build_notes_judge(const struct build_notes *notes, const struct list *list);
