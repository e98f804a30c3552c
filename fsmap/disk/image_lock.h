/*
 * Keeps an image's readers and its writer apart. Whoever takes the lock first undoes a change that
 * was interrupted. The lock lasts until every copy of its descriptor is closed.
 *
 * If a change cannot be undone, its file systems keep their marks, and opening one gives
 * ERROR_HALF_CHANGED. The obstacle is set on every call, to the cause and remedy for that case.
 */
#pragma once

#include <errno.h>

#include "base/util.h"

#define ERROR_HALF_CHANGED (-EINPROGRESS)

/* Waits for a writer. The descriptor was opened from that path. */
void image_lock_for_reading(int fd, const char *path, struct fault *obstacle);

/*
 * Gives up a reader's lock, so that two who want to write do not wait for each other, and waits for
 * all others. Whatever was read before may be out of date. Returns a descriptor for writing, and
 * where the undo file belongs. The fault is set on failure, and is the obstacle on success.
 */
int image_lock_for_writing(int reader_fd, char **ret_undo_path, struct fault *fault);
