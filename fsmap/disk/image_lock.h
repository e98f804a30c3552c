/* Locks an image for many readers or one writer, and undoes an interrupted change first. */
#pragma once

#include "base/util.h"

/* From opening a file system whose interrupted change could not be undone. */
#define ERROR_HALF_CHANGED (-EINPROGRESS)

/*
 * Waits for any writer. fd was opened from path, and the lock lasts until its last copy is closed.
 * The obstacle is always set, to the cause and remedy to show for a later ERROR_HALF_CHANGED.
 */
void image_lock_for_reading(int fd, const char *path, struct fault *obstacle);

/*
 * Releases the reader's lock first, to avoid a deadlock, so the image may have changed meanwhile.
 * Returns a descriptor for writing. On success the fault is set like the obstacle above.
 */
int image_lock_for_writing(int reader_fd, char **ret_undo_path, struct fault *fault);
