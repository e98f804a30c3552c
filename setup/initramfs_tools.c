/* Debian's initramfs-tools generator. Its scripts are in integration/initramfs-tools/. */
#include "setup/generator.h"

/*
 * Both programs are needed as proof: mkinitramfs can be installed beside dracut, and from version
 * 107 Debian's dracut ships its own update-initramfs.
 */
static bool is_installed(const struct root *root)
{
	AUTO_FREE char *script = NULL;
	char path[PATH_MAX];

	if (!root_has_program(root, "mkinitramfs") ||
	    !root_find_program(root, "update-initramfs", path))
		return false;
	return root_read_text(root, path, &script) < 0 || !strstr(script, "dracut") ||
	       strstr(script, "mkinitramfs");
}

static int make_image(const struct root *root, const char *version, const char *path, bool as_uki,
		      const struct message_sink *sink)
{
	(void)as_uki;
	return root_run(root, WORDS("mkinitramfs", "-o", path, version), NULL, NULL, sink);
}

const struct generator initramfs_tools_generator = {
	.is_installed = is_installed,
	.config_path = "/etc/initramfs-tools/conf.d/bootwarm",
	.config = "# While this file exists, bootwarm's hook adds the replayer.\n",
	.module_files = WORDS("/usr/share/initramfs-tools/hooks/bootwarm",
			      "/usr/share/initramfs-tools/scripts/init-bottom/bootwarm"),
	.image_path_format = "/boot/initrd.img-%s",
	.make_image = make_image,
	.list_program = "lsinitramfs",
	.selinux_context = "system_u:object_r:bootloader_tmp_t:s0",
};
