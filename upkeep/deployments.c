/* Only removes other deployments' lists: the hook, or their next boot, makes them again. */
#include "upkeep/deployments.h"

#include <string.h>

#include "system/in_root.h"

static bool is_others_list(const struct state_paths *state, const char *name)
{
	return deployment_is_list_name(name) && strcmp(name, basename(state->list)) != 0;
}

/* True also if the list cannot be read. */
static bool may_hold_excluded(const struct root *root, const char *path,
			      const struct exclusions *exclusions)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(list_done) struct list list = { 0 };
	AUTO_CLOSE int fd = in_root_open_file(root->fd, path);

	if (fd < 0 || list_read(fd, LIST_WHOLE, &list, NULL) < 0 ||
	    profile_parse(&profile, list.profile, list.profile_bytes, NULL) < 0)
		return true;
	for (size_t i = 0; i < list.n_files; i++)
		if (exclusions_cover(exclusions, list_file_path(&list, i)))
			return true;
	for (size_t i = 0; i < profile.n_entries; i++)
		if (exclusions_cover(exclusions, profile.entries[i].path))
			return true;
	return false;
}

void deployments_tidy_lists(const struct root *root, const struct state_paths *state,
			    const struct exclusions *exclusions)
{
	AUTO(folder_names_done) struct folder_names names = { 0 };

	/* Until this deployment has a list, it needs another's. */
	if (!deployment_identify(root->fd, NULL) || !root_has(root, state->list))
		return;
	names = root_list_folder(root, state->folder);
	for (size_t i = 0; i < names.n_entries; i++) {
		const char *name = names.entries[i]->d_name;
		const char *path = PATH_OF("%s/%s", state->folder, name);

		if (is_others_list(state, name) && (!deployment_has_list_name(root->fd, name) ||
						    (exclusions->patterns.n_rows > 0 &&
						     may_hold_excluded(root, path, exclusions))))
			root_remove(root, path, 0);
	}
}

unsigned deployments_remove_lists(const struct root *root, const struct state_paths *state)
{
	AUTO(folder_names_done) struct folder_names names = root_list_folder(root, state->folder);
	unsigned n_removed = 0;

	for (size_t i = 0; i < names.n_entries; i++) {
		const char *name = names.entries[i]->d_name;

		n_removed += is_others_list(state, name) &&
			     root_remove(root, PATH_OF("%s/%s", state->folder, name), 0) == 0;
	}
	return n_removed;
}
