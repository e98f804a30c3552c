/* A block list: where a profile's bytes lie, in reading order. See bootwarm-list(5). */
#pragma once

#include "base/limits.h"

#define LIST_VERSION 1u
#define FS_TYPE_BYTES 16
#define FS_UUID_BYTES 16

enum filesystem_flag {
	FS_UNBOUND = 1 << 0,	  /* a source tree: no identity, and files carry none either */
	FS_NO_ADDRESSES = 1 << 1, /* every extent's physical address is 0 */
	FS_SORTED = 1 << 2,	  /* its files lie in order of first use */
};

struct list_filesystem {
	uint8_t uuid[FS_UUID_BYTES]; /* zeroes if it has none, or if it could not be read */
	char type[FS_TYPE_BYTES];    /* as libblkid names it; NUL-terminated */
	uint32_t mount_point;	     /* in strings; the first file system's is "/" */
	uint32_t flags;
};

enum file_type {
	FILE_REGULAR,
	FILE_DIRECTORY,
	FILE_SYMLINK,
	FILE_SPECIAL,
};

enum file_flag {
	FILE_WRITTEN = 1 << 0, /* from USE_WRITTEN in the profile */
	FILE_CHANGED = 1 << 1, /* from USE_CHANGED in the profile */
};

/* An inode that the profile names, or that a path goes through. Each is listed once. */
struct list_file {
	uint64_t inode;
	uint64_t size_bytes;
	int64_t mtime_ns;
	uint32_t path; /* in strings; absolute from the root, through no symlink */
	uint32_t first_use_ms;
	uint32_t generation;
	uint16_t filesystem;
	uint8_t type;
	uint8_t flags;
};

/* A batch's metadata is read first, so that opening its files does not wait for the disk. */
enum extent_kind {
	EXTENT_METADATA,
	EXTENT_DATA,
};

enum extent_flag {
	EXTENT_NO_ADDRESS = 1 << 0, /* data that can be reached only through its file */
};

/* Longer runs are cut into several extents. */
#define MAX_EXTENT_BYTES GIB

struct list_extent {
	uint64_t physical_bytes; /* from the start of its file system */
	uint64_t offset_bytes;	 /* in the file; 0 for metadata */
	uint32_t length_bytes;
	uint32_t file; /* the file that holds the data, or one that needs the metadata */
	uint32_t first_use_ms;
	uint16_t batch;
	uint8_t kind;
	uint8_t flags;
};

/* All zeroes is an empty list. Batches are numbered from 0, ascend, and have no gaps. */
struct list {
	struct list_filesystem *filesystems;
	size_t n_filesystems, filesystems_capacity;
	struct list_file *files;
	size_t n_files, files_capacity;
	struct list_extent *extents;
	size_t n_extents, extents_capacity;
	char *strings;
	size_t strings_bytes, strings_capacity;
	char *profile; /* the text that it was mapped from; NUL-terminated */
	size_t profile_bytes;
};

static inline const char *list_file_path(const struct list *list, uint32_t file)
{
	return list->strings + list->files[file].path;
}

static inline unsigned list_extent_filesystem(const struct list *list,
					      const struct list_extent *extent)
{
	return list->files[extent->file].filesystem;
}

static inline bool list_extent_has_address(const struct list *list,
					   const struct list_extent *extent)
{
	return !(extent->flags & EXTENT_NO_ADDRESS) &&
	       !(list->filesystems[list_extent_filesystem(list, extent)].flags & FS_NO_ADDRESSES);
}

static inline unsigned list_n_batches(const struct list *list)
{
	return list->n_extents ? list->extents[list->n_extents - 1].batch + 1u : 0;
}

/* list_read.c, which also builds with klibc. */

void list_done(struct list *list);

enum list_part {
	LIST_WHOLE,
	LIST_WITHOUT_PROFILE, /* all that a replay needs, in less memory */
};

/*
 * Checks every byte, index and order, so that users of the result need not. Drops the optional
 * sections and the unknown optional flags. The fault is a clause such as "it is cut short".
 * -EBADMSG: damaged; -EPROTONOSUPPORT: newer; -EFBIG: past a limit.
 */
int list_parse(const void *bytes, size_t n_bytes, enum list_part part, struct list *ret,
	       struct fault *fault);

/* As list_parse(), from a regular file. The fault is set on every failure. */
int list_read(int fd, enum list_part part, struct list *ret, struct fault *fault);

/* list_write.c. The adders return the new index, or -E2BIG at a limit. */

int list_add_filesystem(struct list *list, const char *mount_point, struct list_filesystem fs);
int list_add_file(struct list *list, const char *path, struct list_file file);
int list_add_extent(struct list *list, struct list_extent extent);

/* Notes that the root, and a packed /usr, hold their files in order of first use. */
void list_mark_sorted(struct list *list);

/* True if its file would be past MAX_INPUT_BYTES. */
bool list_is_too_large(const struct list *list);

/* -EFBIG if the list is too large. */
int list_serialize(const struct list *list, void **ret, size_t *ret_bytes);

/* Replaces path atomically. */
int list_save(const struct list *list, const char *path, unsigned mode);
