/* Reads files in the same way on a live system, in a source tree and in an image. */
#pragma once

#include <sys/types.h>

#include "fsmap/fsmap.h"
#include "base/table.h"

/*
 * Resolves paths inside the root, with a cache. Unlike the mapper it enters every mount, and opens
 * no device. The map must outlive the reader.
 */
struct fsmap_reader;

int fsmap_reader_new(struct fsmap *map, struct fsmap_reader **ret);
void fsmap_reader_freep(struct fsmap_reader **reader);

/* Gives the path with no symlink in it. The result lasts as long as the reader. */
int fsmap_reader_resolve(struct fsmap_reader *reader, const char *path, const char **ret);

bool fsmap_reader_has_folder(struct fsmap_reader *reader, const char *path);

/* Adds every name in a folder to a table of keys. */
int fsmap_reader_list(struct fsmap_reader *reader, const char *folder, struct table *names);

/* Adds a lookup of each symlink that the reader has followed. */
int fsmap_reader_add_links(const struct fsmap_reader *reader, struct profile *profile);

/* The message for an error that the reader or one of its files has just returned. */
const char *fsmap_reader_cause(const struct fsmap_reader *reader, int error);

/* A regular file. The reader must outlive it. */
struct contents {
	struct fsmap_reader *reader;
	const struct file *file; /* the same for all its names */
	const char *path;	 /* contains no symlink */
	uint64_t size_bytes;
	mode_t mode;
	int fd; /* -1 in an image; the kernel does not read ahead on it */
};

#define NO_CONTENTS ((struct contents){ .fd = -1 })

/* Follows symlinks. -EISDIR for a folder, and -EBADFD for a special file, which is not opened. */
int contents_open(struct fsmap_reader *reader, const char *path, struct contents *ret);
void contents_done(struct contents *contents);

/* Comparable with a listed file's mtime_ns. */
int64_t contents_mtime_ns(const struct contents *contents);

/*
 * Reads all that is asked. -ENODATA past the end, -EUCLEAN in a damaged image, and -EOPNOTSUPP if
 * the image packs the file in a way that cannot be read.
 */
int contents_read(const struct contents *contents, uint64_t offset_bytes, void *buffer,
		  size_t n_bytes);

/* Like contents_read(), into a new buffer with a NUL after the bytes. */
int contents_load(const struct contents *contents, uint64_t offset_bytes, size_t n_bytes,
		  char **ret);

/* Starts a read without waiting for it, so that a disk can sort several. */
void contents_expect(const struct contents *contents, uint64_t offset_bytes, uint64_t length_bytes);
