/* Finds the files that a root boots from and that hold an initramfs, and what makes each. */
#pragma once

#include "setup/kernel_install.h"

enum image_kind {
	IMAGE_INITRAMFS,     /* by the generator: in /boot, or an entry's copy of that */
	IMAGE_ENTRY_INITRD,  /* by kernel-install, for a Boot Loader Specification entry */
	IMAGE_INSTALLED_UKI, /* by kernel-install, through ukify or dracut */
	IMAGE_DRACUT_UKI,    /* by dracut --uefi */
};

struct boot_image {
	enum image_kind kind;
	bool in_boot_folder; /* directly in /boot, where GRUB and the loaders' hooks look */
	char version[NAME_MAX + 1], path[PATH_MAX];
};

struct boot_images {
	struct boot_image *items;
	size_t n_items, capacity;
	struct kernel_install kernel_install;
};

/* Reports each thing that stands in the way of rebuilding them, and returns how many. */
unsigned boot_images_find(const struct root *root, struct boot_images *images);
void boot_images_done(struct boot_images *images);

/* Whether the kernel has an image directly in /boot, or else one elsewhere. */
bool boot_images_include(const struct boot_images *images, const char *version,
			 bool in_boot_folder);

bool boot_image_is_uki(const struct boot_image *image);
