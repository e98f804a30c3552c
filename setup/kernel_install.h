/* systemd's kernel-install, which makes Boot Loader Specification entries and UKIs. */
#pragma once

#include "system/root.h"

/* kernel-install's settings in a root. All are empty if it is not installed. */
struct kernel_install {
	char boot_folder[PATH_MAX], entry_token[NAME_MAX + 1];
	char layout[32], uki_generator[32];
};

/* Makes kernel-install do nothing. The documented value ":" fails in systemd 257. */
#define KERNEL_INSTALL_DISABLED "KERNEL_INSTALL_PLUGINS=/bin/true"

void kernel_install_inspect(const struct root *root, struct kernel_install *ret,
			    const struct message_sink *sink);

/* Finds a kernel's own image in /boot. */
bool kernel_find_in_boot(const struct root *root, const char *version, char path[PATH_MAX]);

/*
 * Adds a kernel as an update would, but into the folder "stage" instead of the boot partition.
 * If initramfs is NULL, kernel-install makes one. Logs any failure.
 */
int kernel_install_stage(const struct root *root, const struct kernel_install *settings,
			 const char *version, const char *initramfs, const char *stage,
			 const struct message_sink *sink);

/* Gives the path of the staged UKI or initrd, whichever the layout makes. */
void kernel_install_find_staged(const struct root *root, const struct kernel_install *settings,
				const char *version, const char *stage, char path[PATH_MAX]);
