/* Refuses composefs, and the rebuild of an initramfs that is part of a commit. */
#include "setup/ostree.h"

#include <linux/magic.h>

#include "base/key_value.h"
#include "system/block_device.h"
#include "system/deployment.h"

#define BOOTED_MARK_PATH "/run/ostree-booted"
#define CONFIG_NAME "/ostree/prepare-root.conf"
#define PREPARE_ROOT_PATH "/usr/lib/ostree/ostree-prepare-root"

/* The first of these files counts. A tree that is to be committed has /usr/etc. */
static char *read_config(const struct root *root, const char **ret_path)
{
	static const char *const paths[] = { "/etc" CONFIG_NAME, "/usr/etc" CONFIG_NAME,
					     "/usr/lib" CONFIG_NAME };
	char *text = NULL;

	for (size_t i = 0; i < N_ELEMENTS(paths) && !text; i++)
		root_read_text(root, *ret_path = paths[i], &text);
	return text;
}

static struct text find_composefs_setting(const char *config)
{
	struct text value = text_of("");
	bool in_group = false;

	for (struct text rest = text_of(config); rest.at < rest.end;) {
		struct text line = text_take_line(&rest);
		struct key_value setting = key_value_split(line);

		if (text_skip(&line, "["))
			in_group = text_is(line, "composefs]");
		else if (in_group && text_is(setting.key, "enabled"))
			value = setting.value;
	}
	return value;
}

static bool ostree_is_built_with_composefs(const struct root *root)
{
	AUTO(mapped_file_done) struct mapped_file program = { 0 };
	static const char library[] = "libcomposefs.so";

	return root_map_file(root, PREPARE_ROOT_PATH, &program) >= 0 &&
	       memmem(program.bytes.at, text_bytes(program.bytes), library, strlen(library));
}

/* Says what shows that the root is composefs, or will be. NULL if it is not. */
static const char *find_composefs(const struct root *root)
{
	const char *path;
	AUTO_FREE char *config = read_config(root, &path);
	struct text value = find_composefs_setting(config ?: "");

	if (root->running && filesystem_magic(root->fd) != OVERLAYFS_SUPER_MAGIC)
		return NULL;
	if (root->running && root_has(root, BOOTED_MARK_PATH))
		return "the mount of /";
	if (text_is(value, "maybe"))
		return ostree_is_built_with_composefs(root) ? path : NULL;
	if (text_is(value, "") || text_is(value, "no") || text_is(value, "false") ||
	    text_is(value, "0"))
		return NULL;
	return path;
}

bool ostree_allows_setup(const struct root *root, bool enable, bool rebuild, struct checks *checks)
{
	const char *evidence = enable ? find_composefs(root) : NULL;

	if (evidence)
		check_failed(
			checks,
			"this OSTree system boots with composefs (see %s), which bootwarm does "
			"not support: its root is an overlay, whose data lies in the "
			"repository's objects; set 'enabled = no' under [composefs] in "
			"prepare-root.conf, and commit again",
			evidence);
	else if (rebuild && deployment_identify(root->fd, NULL))
		check_failed(checks,
			     "this is an OSTree deployment, whose initramfs is part of its commit "
			     "and cannot be rebuilt here; %s",
			     enable ? "run 'bootwarm enable --root TREE --no-rebuild' before the "
				      "tree's initramfs is made, and commit that"
				    : "put 'enabled = no' in " CONFIG_PATH
				      ", or give --no-rebuild");
	else
		return true;
	return false;
}
