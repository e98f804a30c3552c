/* The undo file, which lies beside an image during a change and holds the overwritten bytes. */
#pragma once

#include "fsmap/disk/ext_mark.h"
#include "fsmap/disk/region.h"

#define UNDO_SUFFIX ".bootwarm-undo"
#define PATCH_MAX_BYTES (4 * KIB)

/* New bytes for one place in an image. */
struct patch {
	uint64_t offset_bytes; /* first, for compare_range_starts() */
	size_t n_bytes;
	const void *bytes;
	bool is_superblock;
};

struct undo {
	struct region image; /* all of it */
	char *bytes;
	size_t n_bytes, capacity;
	unsigned char tag[EXT_TAG_BYTES]; /* the undo file's digest, which each mark holds */
};

void undo_done(struct undo *undo);

/* Saves the bytes that the patch will overwrite. */
int undo_add(struct undo *undo, const struct patch *patch);

/* On success the file is synced to the disk. On failure it does not exist. */
int undo_save(struct undo *undo, const char *path);

/*
 * Succeeds only if this file undoes the image's half-made change. -ESTALE: it does not match;
 * -EPERM: untrusted owner; -EPROTO: newer format; -EUCLEAN: a file system was changed since.
 */
int undo_load(struct undo *undo, const char *path);

/* These return once their writes are on the disk, and may be repeated after any interruption. */
int undo_mark_image(const struct undo *undo);
int undo_restore_image(const struct undo *undo);
