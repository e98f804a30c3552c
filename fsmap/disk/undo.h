/*
 * The undo file, which lies beside an image while that is changed and holds what the change writes
 * over. The marks on the image's superblocks hold its digest, so it fits no other image, and not
 * the same one once that is complete or made again.
 */
#pragma once

#include "fsmap/disk/ext_mark.h"
#include "fsmap/disk/region.h"

#define UNDO_SUFFIX ".bootwarm-undo"
#define PATCH_MAX_BYTES (4 * KIB)

/* New bytes for one place in an image. */
struct patch {
	uint64_t offset_bytes;
	size_t n_bytes;
	const void *bytes;
	bool is_superblock;
};

struct undo {
	struct region image; /* all of it */
	char *bytes;
	size_t n_bytes, capacity;
	unsigned char tag[EXT_TAG_BYTES]; /* once it is saved or loaded */
};

void undo_done(struct undo *undo);

/* Notes what the image holds where the patch will go. */
int undo_add(struct undo *undo, const struct patch *patch);

/* On success the file would outlast a power cut. On failure there is none. */
int undo_save(struct undo *undo, const char *path);

/*
 * Succeeds only if the image is half changed, and this is the file that undoes that. -ESTALE if it
 * is of no use to the image, -EPERM if its owner is not to be trusted, -EPROTO if it has a newer
 * format, and -EUCLEAN if one of its file systems was changed since.
 */
int undo_load(struct undo *undo, const char *path);

/* These return once their writes are on the disk, and may be repeated after any interruption. */
int undo_mark_image(const struct undo *undo);
int undo_restore_image(const struct undo *undo);
