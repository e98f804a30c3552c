#include "setup/initramfs.h"

#include "cli/message.h"
#include "setup/root_program.h"

/*
 * Neither program proves it alone. mkinitramfs is in a package that can stand beside dracut, and
 * from version 107 Debian's dracut has a script of its own called update-initramfs.
 */
static bool has_initramfs_tools(const struct root *root)
{
	AUTO_FREE char *script = NULL;
	char path[PATH_MAX];

	if (!root_find_program(root, "mkinitramfs", path) ||
	    !root_find_program(root, "update-initramfs", path))
		return false;
	return root_read_text(root, path, &script) < 0 || !strstr(script, "dracut") ||
	       strstr(script, "mkinitramfs");
}

int initramfs_find_generator(const struct root *root, struct fault *fault)
{
	char path[PATH_MAX];

	if (has_initramfs_tools(root))
		return GENERATOR_INITRAMFS_TOOLS;
	if (root_find_program(root, "mkinitcpio", path))
		return fault_set(fault, -ENOTSUP,
				 "mkinitcpio makes this system's initramfs, and is not served; "
				 "replace it with dracut first");
	if (!root_find_program(root, "dracut", path))
		return fault_set(fault, -ENOENT,
				 "neither dracut nor initramfs-tools is installed; install one, on "
				 "Debian with 'apt install dracut'");
	return GENERATOR_DRACUT;
}

bool initramfs_is_made_by_dracut(const struct root *root)
{
	return initramfs_find_generator(root, NULL) == GENERATOR_DRACUT;
}

/* The kind is always given, since uefi= in dracut.conf applies whatever the output is called. */
static int run_dracut(const struct root *root, const char *kind, const char *version,
		      const char *path)
{
	return root_run(root, WORDS("dracut", "--force", "--quiet", kind, "--kver", version, path),
			WORDS(DRACUT_WITHOUT_LOADER_HOOKS), NULL);
}

int initramfs_make(const struct root *root, const char *version, const char *path)
{
	if (initramfs_is_made_by_dracut(root))
		return run_dracut(root, "--no-uefi", version, path);
	return root_run(root, WORDS("mkinitramfs", "-o", path, version), NULL, NULL);
}

int initramfs_make_uki(const struct root *root, const char *version, const char *path)
{
	return run_dracut(root, "--uefi", version, path);
}

int initramfs_holds_replayer(const struct root *root, const char *path)
{
	const char *lister = initramfs_is_made_by_dracut(root) ? "lsinitrd" : "lsinitramfs";
	AUTO_FREE char *listing = NULL;
	int r = root_run(root, WORDS(lister, path), NULL, &listing);

	return r < 0 ? r : strstr(listing, "/bootwarm/bootwarm-replay\n") != NULL;
}
