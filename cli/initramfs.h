/* Rebuilds a root's initramfs images with its own generator. */
#pragma once

#include "cli/root.h"

enum generator {
	GENERATOR_DRACUT,
	GENERATOR_INITRAMFS_TOOLS,
	N_GENERATORS
};

/* Returns the one that makes this root's initramfs. If none does, the fault has the remedy. */
int initramfs_find_generator(const struct root *root, struct fault *fault);

/* Reports each thing that a rebuild would lack, and returns how many. */
unsigned initramfs_count_obstacles(const struct root *root);

/*
 * Rebuilds the images of the first max_kernels installed kernels, and stops at a failure, which it
 * reports. *ret_n_changed, set in either case, is how many kernels have a new image.
 */
int initramfs_rebuild(const struct root *root, size_t max_kernels, size_t *ret_n_changed);
