/* Keeps the files and names of bulk reading, such as a backup's, out of a boot's profile. */
#pragma once

#include <sys/stat.h>

#include "record/walk.h"

/* Whether only the background's bulk reading led to this name. folder is 0 for a mount's root. */
bool bulk_alone_met(const struct walk *walk, const struct statx *status,
		    const struct traced_inode *traced, uint64_t folder);

/* Whether a file in a home was read as a backup reads it: whole, and with no mapping. */
bool bulk_may_have_copied(const struct profile_entry *entry, const struct traced_inode *traced,
			  uint64_t size_bytes);

/*
 * A backup that runs at normal priority shows by what it reads: much of the homes, until after the
 * default target. If so, this takes those files out of the normalized profile.
 */
int bulk_drop_copied_files(struct walk *walk);
