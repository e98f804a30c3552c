/* The mark on an ext file system that is half changed. */
#pragma once

#include <stdbool.h>

#define EXT_SUPER_OFFSET_BYTES 1024
#define EXT_SUPER_BYTES 1024
#define EXT_TAG_BYTES 24

/*
 * Both take a raw superblock. The mark is an unknown feature flag, so that no kernel mounts the
 * file system and no tool changes it, and a tag that identifies the undo file.
 */
void ext_mark(void *superblock, const unsigned char tag[EXT_TAG_BYTES]);
bool ext_is_marked(const void *superblock);
