#include "setup/kernel_install.h"

#include <stdio.h>

#include "setup/initramfs.h"
#include "cli/message.h"
#include "setup/root_program.h"

/* Up to systemd 252 a line is "NAME: VALUE", and later "NAME=VALUE". */
static void copy_value(const char *output, const char *name, char *value, size_t value_bytes)
{
	const char *found = strstr(output, name);
	struct text rest;

	if (!found)
		return;
	rest = (struct text){ found + strlen(name), found + strlen(found) };
	if (!text_skip(&rest, "=") && !text_skip(&rest, ":"))
		return;
	rest = text_take_line(&rest);
	snprintf(value, value_bytes, "%.*s", (int)text_bytes(rest), rest.at);
}

void kernel_install_inspect(const struct root *root, struct kernel_install *ret)
{
	/* On a narrow terminal, its table would cut long values short. */
	const char *const *plain = WORDS("COLUMNS=8192", "SYSTEMD_COLORS=0");
	AUTO_FREE char *output = NULL;
	char path[PATH_MAX];

	*ret = (struct kernel_install){ 0 };
	if (!root_find_program(root, "kernel-install", path))
		return;
	/* New versions need a kernel, and any will do. Some old ones take no argument. */
	if (root_run(root, WORDS("kernel-install", "inspect", "0", "/dev/null"), plain, &output) <
		    0 &&
	    root_run(root, WORDS("kernel-install", "inspect"), plain, &output) < 0)
		return;
	copy_value(output, "KERNEL_INSTALL_BOOT_ROOT", ret->boot_folder, sizeof(ret->boot_folder));
	copy_value(output, "KERNEL_INSTALL_ENTRY_TOKEN", ret->entry_token,
		   sizeof(ret->entry_token));
	copy_value(output, "KERNEL_INSTALL_LAYOUT", ret->layout, sizeof(ret->layout));
	copy_value(output, "KERNEL_INSTALL_UKI_GENERATOR", ret->uki_generator,
		   sizeof(ret->uki_generator));
}

bool kernel_find_in_boot(const struct root *root, const char *version, char path[PATH_MAX])
{
	return root_has(root, format_whole_path(path, "/boot/vmlinuz-%s", version)) ||
	       root_has(root, format_whole_path(path, "/boot/vmlinux-%s", version));
}

static bool find_kernel(const struct root *root, const struct kernel_install *settings,
			const char *version, char path[PATH_MAX])
{
	return root_has(root, format_whole_path(path, "/usr/lib/modules/%s/vmlinuz", version)) ||
	       kernel_find_in_boot(root, version, path) ||
	       root_has(root, format_whole_path(path, "%s/%s/%s/linux", settings->boot_folder,
						settings->entry_token, version));
}

int kernel_install_stage(const struct root *root, const struct kernel_install *settings,
			 const char *version, const char *initramfs, const char *folder)
{
	char kernel[PATH_MAX];
	int r;

	if (!find_kernel(root, settings, version, kernel))
		return log_error(-ENOENT, "cannot find the kernel image of Linux %s",
				 ESCAPED(version));
	/* It deduces the layout and the entry token from this folder. */
	r = root_make_folder(root, PATH_OF("%s/%s", folder, settings->entry_token));
	if (r < 0)
		return log_errno(r, "cannot create %s", folder);
	return root_run(root, WORDS("kernel-install", "add", version, kernel, initramfs),
			WORDS(PATH_OF("BOOT_ROOT=%s", folder), DRACUT_WITHOUT_LOADER_HOOKS), NULL);
}
