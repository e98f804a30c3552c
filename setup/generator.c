/* Lists the supported initramfs generators, and finds the one that a root uses. */
#include "setup/generator.h"

/* The first that is installed wins. dracut comes last, since it is often installed but unused. */
#define FOR_EACH_GENERATOR(X) X(initramfs_tools_generator) X(dracut_generator)

#define DECLARE(name) extern const struct generator name;
#define ADDRESS(name) &(name),
FOR_EACH_GENERATOR(DECLARE)
const struct generator *const generators[] = { FOR_EACH_GENERATOR(ADDRESS) NULL };

int generator_search(const struct root *root, const struct generator **ret, struct fault *fault)
{
	const struct generator *const *found = generators;

	while (*found && !(*found)->is_installed(root))
		found++;
	if ((!*found || *found == &dracut_generator) && root_has_program(root, "mkinitcpio"))
		return fault_set(fault, -ENOTSUP,
				 "mkinitcpio makes this system's initramfs, and is not served; "
				 "replace it with dracut first");
	if (!*found)
		return fault_set(fault, -ENOENT,
				 "neither dracut nor initramfs-tools is installed; install one, on "
				 "Debian with 'apt install dracut'");
	*ret = *found;
	return 0;
}

const struct generator *generator_find(const struct root *root, struct fault *fault)
{
	const struct generator *found = NULL;

	generator_search(root, &found, fault);
	return found;
}

const struct generator *generator_find_or_default(const struct root *root)
{
	const struct generator *found = generator_find(root, NULL);

	for (size_t i = 0; !found && generators[i]; i++)
		if (root_has_entry(root, generators[i]->config_path))
			found = generators[i];
	return found ?: &dracut_generator;
}
