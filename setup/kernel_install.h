/* systemd's kernel-install, which makes Boot Loader Specification entries and UKIs. */
#pragma once

#include "system/root.h"

/* What it says of a root. All are empty if it is not installed. */
struct kernel_install {
	char boot_folder[PATH_MAX], entry_token[NAME_MAX + 1];
	char layout[32], uki_generator[32];
};

/* In the environment, this makes it do nothing. The documented ":" fails in systemd 257. */
#define KERNEL_INSTALL_DISABLED "KERNEL_INSTALL_PLUGINS=/bin/true"

void kernel_install_inspect(const struct root *root, struct kernel_install *ret);

/* Finds a kernel's own image in /boot. */
bool kernel_find_in_boot(const struct root *root, const char *version, char path[PATH_MAX]);

/*
 * Adds a kernel as an update would, but with a new folder in the boot partition's place.
 * initramfs is NULL to have one made. Reports its own failure.
 */
int kernel_install_stage(const struct root *root, const struct kernel_install *settings,
			 const char *version, const char *initramfs, const char *folder);
