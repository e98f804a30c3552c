/* The interface to an initramfs generator. Each generator implements it in a file of its own. */
#pragma once

#include "setup/root_program.h"

struct generator {
	bool (*is_installed)(const struct root *root);
	const char *config_path, *config; /* what enable writes; "#" must start a comment there */
	const char *const *module_files;  /* what 'make install' must have put in place */
	const char *image_path_format;	  /* for a kernel's first image; %s is its version */
	/* Logs any failure. as_uki is true only if makes_uki is. */
	int (*make_image)(const struct root *root, const char *version, const char *path,
			  bool as_uki, const struct message_sink *sink);
	bool makes_uki;
	bool is_kernel_install_plugin; /* kernel-install runs it when given no initramfs */
	const char *list_program;      /* prints the paths in an initramfs, one a line */
	const char *selinux_context;   /* of its temporary files when dpkg runs it, or NULL */
};

/* Stops Debian's dracut from handing an image to the boot loader before we have checked it. */
#define DRACUT_WITHOUT_LOADER_HOOKS "NO_POST_UPDATE_HOOKS=1"

/* Ends with NULL. */
extern const struct generator *const generators[];

/* The generator that makes this root's initramfs, or NULL with the remedy in the fault. */
const struct generator *generator_find(const struct root *root, struct fault *fault);

/* The same, but tells a root with none, -ENOENT, from one whose generator is not served. */
int generator_search(const struct root *root, const struct generator **ret, struct fault *fault);

/* Never NULL: falls back on the generator that enable last configured, and then on dracut. */
const struct generator *generator_find_or_default(const struct root *root);
