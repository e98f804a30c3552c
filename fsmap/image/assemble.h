/* Makes a map of the file systems that were chosen in an image. */
#pragma once

#include "fsmap/backend.h"

/*
 * Either may be NULL, and a bare file system is a partition with the number 0. The map gets its own
 * copy of the descriptor. The fault is a clause such as "it is cut short", and may be NULL.
 */
int image_assemble(const struct partition *root, const struct partition *usr, struct fsmap **ret,
		   struct fault *fault);

/* Negative unless the path is there. */
int image_look_up(struct fsmap *map, const char *path);

/* False only if the path is known to be missing. */
static inline bool image_may_have(struct fsmap *map, const char *path)
{
	return image_look_up(map, path) != -ENOENT;
}
