/*
 * The mark on an ext file system that is half changed. It is a feature that nothing knows, so no
 * kernel mounts the file system and no tool changes it, and a tag that names the undo file.
 */
#pragma once

#include <stdbool.h>

#define EXT_SUPER_OFFSET_BYTES 1024
#define EXT_SUPER_BYTES 1024
#define EXT_TAG_BYTES 24

/* Each takes a superblock as it lies on the disk. */
void ext_mark(void *superblock, const unsigned char tag[EXT_TAG_BYTES]);
bool ext_is_marked(const void *superblock);
