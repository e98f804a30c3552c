/* Makes the map of an image show the OSTree deployment that it boots. */
#pragma once

#include "fsmap/fsmap.h"

/* Does nothing unless the image's root is a sysroot. The fault is a clause. */
int image_enter_ostree(struct fsmap *map, struct fault *fault);
