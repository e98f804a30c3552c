/*
 * A change to an image file that is made whole or not at all. Writes are kept in memory, where
 * reads see them. The commit then takes these steps, each on the disk before the next begins:
 *
 * 1. Save what will be written over, in an undo file beside the image.
 * 2. Mark the superblock of each file system, so that nothing takes it for sound.
 * 3. Write the blocks.
 * 4. Write the new superblocks, which have no mark.
 *
 * After an error it undoes them at once. After a kill or a power cut, the next to lock the image
 * does.
 */
#pragma once

#include "fsmap/disk/region.h"

struct image_change;

/*
 * Trades a reader's lock for the writer's, so read the image again afterwards. The fault is set on
 * failure. On success it tells why a file system that is still half changed could not be restored.
 */
int image_change_begin(int reader_fd, struct image_change **ret, struct fault *fault);

/* Drops what was not committed, and the lock. */
void image_change_freep(struct image_change **change);

/* Each ext file system that will be written must be added, by its offset in the image. */
int image_change_add_filesystem(struct image_change *change, uint64_t offset_bytes);

int image_change_read(const struct image_change *change, uint64_t at, void *buffer, size_t n_bytes);
int image_change_write(struct image_change *change, uint64_t at, const void *bytes, size_t n_bytes);

/* Writes only what differs, so holes stay holes. The fault is set on every failure. */
int image_change_commit(struct image_change *change, struct fault *fault);
