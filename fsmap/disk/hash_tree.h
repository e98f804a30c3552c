/* Finds the hash tree or signature that any write to a file system in an image would break. */
#pragma once

#include "fsmap/disk/probe.h"

/*
 * The file system fills the first used_bytes of the region. Fails if anything but padding follows
 * it there, or if its dm-verity tree is in another partition or in the gap after its own. Such a
 * tree is known by its superblock or its GPT type. One in another file cannot be seen.
 */
int hash_tree_rule_out(struct region region, uint64_t used_bytes, struct fault *fault);
