/* Opens the file system in an image or partition, whatever its format. */
#pragma once

#include "fsmap/backend.h"

#define READABLE_TYPES "ext2, ext3, ext4, erofs or squashfs"

/* A known type can hold a root, even if only a kernel can read it. */
bool image_type_is_known(const char *type);
bool image_type_is_readable(const char *type);

/* Opens the volume's region. The fault is a clause such as "it is cut short". */
int image_open_volume(struct volume *volume, struct fault *fault);
