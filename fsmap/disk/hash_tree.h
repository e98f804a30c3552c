/* Finds the hash tree or signature that any write to a file system in an image would break. */
#pragma once

#include "fsmap/disk/probe.h"

/*
 * Fails if anything but padding follows the file system's used_bytes in the region, or if its
 * dm-verity tree is in another partition or the following gap. A tree in another file is not seen.
 */
int hash_tree_rule_out(struct region region, uint64_t used_bytes, struct fault *fault);
