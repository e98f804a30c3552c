/* Replaces a file atomically through its folder's descriptor, so that no path is resolved twice. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/util.h"

/* A name in an open folder. Nothing need exist under it. */
struct file_place {
	int folder_fd;
	char name[NAME_MAX + 1];
};

#define NO_FILE_PLACE ((struct file_place){ .folder_fd = -1 })

/* Points the place at a path relative to dir_fd. A symlink in its last part is not followed. */
int file_place_open(struct file_place *place, int dir_fd, const char *path);
void file_place_done(struct file_place *place);

/* Who may use a new file. */
struct file_access {
	unsigned mode;
	/* The file whose owner, group, ACL and security label are copied, or NULL. */
	const struct stat *old;
	int old_fd; /* of that file; -1 if it cannot be read, so that its ACL is unknown */
};

/* The file was written, but its owner, group, ACL or label could not be copied. */
#define FILE_ACCESS_CHANGED 1

/*
 * After a power cut the place holds the old bytes or the new. Access is set before the new file
 * gets the name. Returns 0, FILE_ACCESS_CHANGED or a negative errno.
 */
int file_place_write(const struct file_place *place, const void *bytes, size_t n_bytes,
		     struct file_access access);

/* Removes temporary files left by a power cut. The caller must lock other writers out. */
void file_place_remove_unfinished(const struct file_place *place);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
