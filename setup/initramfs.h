/* A root's initramfs generator: which it is, making an image with it, and looking into one. */
#pragma once

#include "system/root.h"

enum generator {
	GENERATOR_DRACUT,
	GENERATOR_INITRAMFS_TOOLS,
	N_GENERATORS
};

/* Debian's dracut would otherwise hand an image to the boot loader before it has been checked. */
#define DRACUT_WITHOUT_LOADER_HOOKS "NO_POST_UPDATE_HOOKS=1"

/* Returns the one that makes this root's initramfs. If none does, the fault has the remedy. */
int initramfs_find_generator(const struct root *root, struct fault *fault);

bool initramfs_is_made_by_dracut(const struct root *root);

/* These report their own failure. Only dracut makes a unified kernel image. */
int initramfs_make(const struct root *root, const char *version, const char *path);
int initramfs_make_uki(const struct root *root, const char *version, const char *path);

/* Returns 1 or 0, or reports why it cannot tell. */
int initramfs_holds_replayer(const struct root *root, const char *path);
