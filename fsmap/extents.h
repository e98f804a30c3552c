/* Adds extents to a list: the data that a backend finds, and the ext metadata that leads to it. */
#pragma once

#include "fsmap/backend.h"

/* The address of data that can be reached only through its file. */
#define NO_ADDRESS UINT64_MAX

/* Adds the part of a run of data that lies within the wanted range. */
int build_add_data(struct build *build, const struct file *file, struct use_range wanted,
		   uint64_t offset_bytes, uint64_t physical_bytes, uint64_t length_bytes);

/*
 * These add the blocks that the kernel reads for each step, on ext only. A mounted file system
 * changes while it is read, so there metadata that looks damaged is skipped with no error.
 */
int metadata_for_inode(struct build *build, const struct file *file);
int metadata_for_lookup(struct build *build, struct node *node);
int metadata_for_range(struct build *build, const struct file *file, struct use_range range);
int metadata_for_writing(struct build *build, const struct file *file);
