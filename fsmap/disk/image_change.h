/* Changes an image file atomically. Writes stay in memory, where reads see them, until commit. */
#pragma once

#include "fsmap/disk/region.h"

struct image_change;

/*
 * Trades a reader's lock for the writer's, so read the image again afterwards. The fault is set on
 * success too: it says why a file system that is still half changed could not be restored.
 */
int image_change_begin(int reader_fd, struct image_change **ret, struct fault *fault);

/* Drops uncommitted writes, and releases the lock. */
void image_change_freep(struct image_change **change);

/* Each ext file system that will be written must be added, by its offset in the image. */
int image_change_add_filesystem(struct image_change *change, uint64_t offset_bytes);

int image_change_read(const struct image_change *change, uint64_t at, void *buffer, size_t n_bytes);
int image_change_write(struct image_change *change, uint64_t at, const void *bytes, size_t n_bytes);

/*
 * Saves the old bytes in an undo file, marks the superblocks, writes the blocks, then writes the
 * unmarked superblocks, and syncs after each step. An error is undone at once, and a crash by the
 * next process to lock the image. Only what differs is written, so holes stay holes.
 */
int image_change_commit(struct image_change *change, struct fault *fault);
