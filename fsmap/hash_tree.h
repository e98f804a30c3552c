/* Finds the dm-verity hash tree that any write to a file system in an image would break. */
#pragma once

#include "fsmap/probe.h"

/*
 * The file system fills the first used_bytes of the region. Returns where its tree is, in words,
 * or NULL. A tree in another file, or with neither superblock nor footer, cannot be seen.
 */
const char *hash_tree_find(struct region region, uint64_t used_bytes);
