/* Resolves paths inside a root or image. */
#pragma once

#include "fsmap/backend.h"

#define BUILD_OF(fsmap) ((struct build){ .map = (fsmap), .directory_fd = -1, .file_fd = -1 })
void build_done(struct build *build);

/* Returns the volume's index in the build's list, adding it on first use. */
int build_add_filesystem(struct build *build, const struct volume *volume);

/* Lists every file on the way, with its metadata. On -ENOENT, *ret is the missing name. */
int resolve_path(struct build *build, const char *path, bool follow, struct node **ret);

/* Resolves an entry's path. A final symlink is followed unless the entry is only a lookup. */
int resolve_entry(struct build *build, const struct profile_entry *entry, struct node **ret);

/* The checksum of a symlink's target. 0 only if the target cannot be read. */
uint32_t link_checksum(struct build *build, const struct node *link);

static inline bool error_means_gone(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -ELOOP;
}
