/* The state of a mapping, and the backends that look up files for it. */
#pragma once

#include "fsmap/volumes.h"

/* What a backend found under a name. */
struct file_status {
	struct volume *volume;
	uint64_t device; /* tells apart the subvolumes of one volume */
	uint64_t inode;
	uint64_t size_bytes;
	struct timespec mtime;
	mode_t mode;
};

static inline int64_t file_mtime_ns(const struct file_status *status)
{
	return status->mtime.tv_sec * UINT64_C(1000000000) + status->mtime.tv_nsec;
}

/* An inode that is in the list. */
struct file {
	struct file_status status;
	uint32_t index;
	struct ext_directory *directory; /* set by the first lookup in an ext directory */
	struct table packed_names;	 /* of a packed directory: name to struct packed_inode */
};

/* A name that was looked up. Hard links are several nodes with one file. */
struct node {
	const char *path; /* contains no symlink */
	const char *name;
	struct node *parent;  /* NULL for the root */
	uint64_t entry_inode; /* from the parent's ext directory entry, or 0 */
	int error;	      /* why there is no file */
	struct file *file;
	char *target; /* set once a symlink was followed */
};

/*
 * A list under construction, and a cache of every name looked up for it. Code that only resolves
 * paths uses a scratch build, whose list is thrown away.
 */
struct build {
	struct fsmap *map;
	struct list list;
	uint32_t now_ms; /* the first use of the entry that is being mapped */
	struct table nodes, files, filesystems, metadata_blocks;
	bool has_bitmaps[MAX_FILESYSTEMS];

	/* The live backend keeps the last directory and the last file open. */
	const struct node *open_directory, *open_file;
	int directory_fd, file_fd;
};

/* For a path that lies on a mount which must not be entered. */
#define ERROR_NOT_LOCAL (-EREMOTE)
/* For a path that is protected or excluded. */
#define ERROR_LEFT_OUT (-ENOTUNIQ)

struct backend {
	int (*look_up)(struct build *build, const struct node *node, struct file_status *ret);
	int (*read_link)(struct build *build, const struct node *node, char **ret);
	/* Calls build_add_data() for a rounded range of a regular file. Not needed if unbound. */
	int (*map_data)(struct build *build, const struct node *node, struct use_range range);
	int (*list_names)(struct build *build, const struct node *folder, struct table *names);
	/* Returns a descriptor for read_data(), which the caller closes. NULL in an image. */
	int (*open_file)(struct build *build, const struct node *node);
	/* The bytes lie within the file. */
	int (*read_data)(const struct fsmap *map, const struct file *file, int fd,
			 uint64_t offset_bytes, char *buffer, size_t n_bytes);
};

int ext_backend_status(struct volume *volume, uint64_t inode, struct file_status *ret);
struct file_status packed_backend_status(struct volume *volume, const struct packed_inode *inode);

/* These open its region and set its backend. The fault is a clause such as "it is cut short". */
int ext_backend_open(struct volume *volume, struct fault *fault);
int packed_backend_open(struct volume *volume, const struct packed_format *format,
			struct fault *fault);
