/* Finds a root's boot images, the files that hold an initramfs, and the tool that makes each. */
#pragma once

#include "setup/generator.h"
#include "setup/kernel_install.h"

enum image_kind {
	IMAGE_INITRAMFS,     /* by the generator: in /boot, or a boot entry's copy */
	IMAGE_ENTRY_INITRD,  /* by kernel-install, for a Boot Loader Specification entry */
	IMAGE_INSTALLED_UKI, /* by kernel-install, through ukify or dracut */
	IMAGE_GENERATOR_UKI, /* by the generator itself, as with dracut --uefi */
};

struct boot_image {
	enum image_kind kind;
	bool is_uki;
	bool in_boot_folder; /* directly in /boot, where GRUB and the loaders' hooks look */
	char version[NAME_MAX + 1], path[PATH_MAX];
};

struct boot_images {
	struct boot_image *items;
	size_t n_items, capacity;
	const struct generator *generator; /* NULL if the root has none */
	struct kernel_install kernel_install;
};

/* A failed check is logged and counted, and the others still run, so the user sees all at once. */
struct checks {
	const struct message_sink *sink;
	unsigned n_failed;
};

#define check_failed(checks, ...) ((checks)->n_failed++, sink_send((checks)->sink, __VA_ARGS__))

/* Also checks that the images can be rebuilt. */
void boot_images_find(const struct root *root, struct boot_images *images, struct checks *checks);
void boot_images_done(struct boot_images *images);

/* Finds an existing image of an installed kernel, whatever made it. Runs nothing in the root. */
bool boot_images_find_any(const struct root *root, char path[PATH_MAX], struct checks *checks);

/* True if this kernel has an image whose in_boot_folder is as given. */
bool boot_images_include(const struct boot_images *images, const char *version,
			 bool in_boot_folder);
