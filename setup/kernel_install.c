/* Reads kernel-install's settings, and has it build a kernel's images in a staging folder. */
#include "setup/kernel_install.h"

#include <stdio.h>

#include "base/key_value.h"
#include "blocklist/escape.h"
#include "setup/generator.h"

static void copy_value(char *output, const char *name, char *buffer, size_t buffer_bytes)
{
	char *line = strstr(output, name);
	struct text value;

	/* Up to systemd 252 a line is "NAME: VALUE", and later "NAME=VALUE". */
	if (line && line[strlen(name)] == ':')
		line[strlen(name)] = '=';
	value = key_value_find(line, name);
	snprintf(buffer, buffer_bytes, "%.*s", (int)text_bytes(value), value.at);
}

void kernel_install_inspect(const struct root *root, struct kernel_install *ret,
			    const struct message_sink *sink)
{
	/* Without COLUMNS, kernel-install would cut long values to the terminal's width. */
	const char *const *plain = WORDS("COLUMNS=8192", "SYSTEMD_COLORS=0");
	AUTO_FREE char *output = NULL;

	*ret = (struct kernel_install){ 0 };
	if (!root_has_program(root, "kernel-install"))
		return;
	/* New versions need a kernel argument, and any will do. Some old ones accept none. */
	if (root_run(root, WORDS("kernel-install", "inspect", "0", "/dev/null"), plain, &output,
		     sink) < 0 &&
	    root_run(root, WORDS("kernel-install", "inspect"), plain, &output, sink) < 0)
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
			 const char *version, const char *initramfs, const char *stage,
			 const struct message_sink *sink)
{
	char kernel[PATH_MAX];
	int r;

	if (!find_kernel(root, settings, version, kernel))
		return sink_error(sink, -ENOENT, "cannot find the kernel image of Linux %s",
				  ESCAPED(version));
	/* kernel-install deduces the layout and the entry token from this folder. */
	r = root_make_folder(root, PATH_OF("%s/%s", stage, settings->entry_token));
	if (r < 0)
		return sink_errno(sink, r, "cannot create %s", stage);
	return root_run(root, WORDS("kernel-install", "add", version, kernel, initramfs),
			WORDS(PATH_OF("BOOT_ROOT=%s", stage), DRACUT_WITHOUT_LOADER_HOOKS), NULL,
			sink);
}

void kernel_install_find_staged(const struct root *root, const struct kernel_install *settings,
				const char *version, const char *stage, char path[PATH_MAX])
{
	const char *stem = PATH_OF("%s-%s", settings->entry_token, version);
	const char *folder = PATH_OF("%s/EFI/Linux", stage);
	AUTO(folder_names_done) struct folder_names ukis = root_list_folder(root, folder);

	if (strcmp(settings->layout, "uki") != 0) {
		format_whole_path(path, "%s/%s/%s/initrd", stage, settings->entry_token, version);
		return;
	}
	format_whole_path(path, "%s/%s.efi", folder, stem);
	/* The UKI's name may have a boot counter, and a plugin may have added a rescue image. */
	for (size_t i = 0; i < ukis.n_entries; i++)
		if (strncmp(ukis.entries[i]->d_name, stem, strlen(stem)) == 0)
			format_whole_path(path, "%s/%s", folder, ukis.entries[i]->d_name);
}
