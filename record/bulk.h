/* Keeps the files and names of bulk reading, such as a backup's, out of a boot's profile. */
#pragma once

#include "record/walk_state.h"

/* Whether walk->path was looked up only by background tasks that read in bulk. */
bool bulk_explains_name(const struct walk *walk, const struct walk_node *node,
			const struct walk_node *folder);

/* Remembers a file in a home that was read as a backup reads it: whole, and with no mapping. */
int bulk_note_file(struct walk *walk, const struct walk_node *node,
		   const struct profile_entry *entry);

/*
 * Takes the noted files out of the normalized profile if they look like a normal-priority backup: a
 * large share of all reading, which went on after the default target.
 */
int bulk_drop_backup(struct walk *walk);
