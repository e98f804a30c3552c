/*
 * The interface of a packed format, such as erofs or squashfs. Packed data has no usable address,
 * so a list needs only names, types and sizes. Damage gives -EUCLEAN, and an unsupported feature
 * -EOPNOTSUPP. Both set the cause, which for a feature includes a remedy.
 */
#pragma once

#include <sys/types.h>

#include "fsmap/disk/probe.h"
#include "base/table.h"
#include "fsmap/packed/stored_runs.h"

struct packed_inode {
	uint64_t id; /* where the format finds the inode; hard links share it */
	uint64_t size_bytes;
	mode_t mode;
};

struct packed {
	const struct packed_format *format;
	struct region region;
	struct packed_inode root;
	void *reader; /* the format's */
	const char *cause;
	bool has_unreadable_directory;
};

struct packed_format {
	/* Sets the reader and the root. Sets the fault, except on -EUCLEAN and -EOPNOTSUPP. */
	int (*open)(struct packed *packed, struct fault *fault);
	void (*close)(void *reader);
	/* Calls packed_add_name() for each entry. */
	int (*read_directory)(struct packed *packed, const struct packed_inode *directory,
			      struct table *names);
	int (*read_link)(struct packed *packed, const struct packed_inode *link, char *target);
	/* The bytes lie within the file. */
	int (*read_data)(struct packed *packed, const struct packed_inode *file,
			 uint64_t offset_bytes, char *buffer, size_t n_bytes);
	/* Adds the runs of a regular file that is not empty. */
	int (*find_runs)(struct packed *packed, const struct packed_inode *file,
			 struct stored_runs *runs);
};

extern const struct packed_format erofs_format, squashfs_format;

/* The fault is a clause such as "it is cut short". */
int packed_open(const struct packed_format *format, struct region region, struct packed **ret,
		struct fault *fault);
void packed_freep(struct packed **packed);

/* Helpers for the formats. */

static inline int packed_damaged(struct packed *packed, const char *cause)
{
	packed->cause = cause;
	return -EUCLEAN;
}

#define GIVE_SOURCE_TREE "; give the image's source tree with --root"

static inline int packed_unsupported(struct packed *packed, const char *cause)
{
	packed->cause = cause;
	return -EOPNOTSUPP;
}

int packed_read(struct packed *packed, uint64_t offset_bytes, void *buffer, size_t n_bytes);
int packed_add_name(struct packed *packed, struct table *names, const char *name, size_t name_bytes,
		    struct packed_inode inode);
