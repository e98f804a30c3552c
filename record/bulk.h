/* Keeps the files and names of bulk reading, such as a backup's, out of a boot's profile. */
#pragma once

#include "record/walk.h"

/* Whether only the background's bulk reading led to the name at walk->path. */
bool bulk_alone_met(const struct walk *walk, const struct walk_node *node,
		    const struct walk_node *folder);

/* Remembers a file in a home that was read as a backup reads it: whole, and with no mapping. */
int bulk_note_file(struct walk *walk, const struct walk_node *node,
		   const struct profile_entry *entry);

/*
 * A backup that runs at normal priority shows by what it reads: much of the homes, until after the
 * default target. If so, this takes those files out of the normalized profile.
 */
int bulk_drop_copied_files(struct walk *walk);
