/* The dracut initramfs generator. Its module is in dracut-module/. */
#include "setup/generator.h"

static bool is_installed(const struct root *root)
{
	return root_has_program(root, "dracut");
}

static int make_image(const struct root *root, const char *version, const char *path, bool as_uki,
		      const struct message_sink *sink)
{
	/* Always name the kind, or uefi= in dracut.conf would decide it. */
	const char *kind = as_uki ? "--uefi" : "--no-uefi";

	return root_run(root, WORDS("dracut", "--force", "--quiet", kind, "--kver", version, path),
			WORDS(DRACUT_WITHOUT_LOADER_HOOKS), NULL, sink);
}

const struct generator dracut_generator = {
	.is_installed = is_installed,
	.config_path = "/etc/dracut.conf.d/50-bootwarm.conf",
	.config = "add_dracutmodules+=\" bootwarm \"\n",
	.module_files = WORDS("/usr/lib/dracut/modules.d/50bootwarm/module-setup.sh"),
	.image_path_format = "/boot/initramfs-%s.img",
	.make_image = make_image,
	.makes_uki = true,
	.is_kernel_install_plugin = true,
	.list_program = "lsinitrd",
	.selinux_context = "system_u:object_r:dpkg_script_tmp_t:s0",
};
