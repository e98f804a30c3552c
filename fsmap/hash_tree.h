/* Finds the hash tree or signature that any write to a file system in an image would break. */
#pragma once

#include "fsmap/probe.h"

/*
 * The file system fills the first used_bytes of the region. Fails if anything but padding follows
 * it there, or if a partition holds its dm-verity tree. A tree in another file cannot be seen, nor
 * one in a partition that has neither a verity superblock nor a verity GPT type.
 */
int hash_tree_rule_out(struct region region, uint64_t used_bytes, struct fault *fault);
