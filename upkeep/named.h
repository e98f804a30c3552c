/* Named lists. Each is kept in its owner's home, and is mapped and refreshed only as that user. */
#pragma once

#include "blocklist/profile.h"
#include "blocklist/totals.h"

/* Both set the fault on failure. */
int named_check(const char *name, struct fault *fault);
/* Maps a command's profile, and saves the list at a path from store_named_path(). */
int named_save(const char *path, const struct profile *profile, struct list_totals *ret,
	       struct fault *fault);

/* Needs root. Calls back for each list of each user, in a child that runs as that user. */
void named_visit_all(void (*visit)(const char *name), const struct message_sink *warnings);
