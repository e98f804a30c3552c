#include "cli/mending.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "blocklist/paths.h"
#include "cli/message.h"
#include "cli/state.h"

void mending_done(struct mending *mending)
{
	staleness_done(&mending->staleness);
	profile_done(&mending->profile);
	fsmap_freep(&mending->map);
	chosen_list_done(&mending->chosen);
}

uint64_t staleness_bytes(const struct staleness *staleness)
{
	uint64_t n_bytes = 0;

	for (size_t i = 0; i < staleness->n_entries; i++)
		n_bytes += staleness->entries[i].listed_bytes;
	return n_bytes;
}

int mending_begin(struct mending *mending, const struct options *options, enum list_lock lock)
{
	const struct list *list = &mending->chosen.list;
	struct fault fault = { "out of memory" };
	int r;

	r = chosen_list_load(&mending->chosen, options, LIST_WHOLE, lock);
	if (r < 0)
		return r;
	r = profile_parse(&mending->profile, list->profile, list->profile_bytes, &fault);
	if (r >= 0)
		r = profile_normalize(&mending->profile);
	if (r < 0)
		return log_error(r, "cannot use the profile in %s: %s",
				 ESCAPED(mending->chosen.path), fault.text);

	mending->source = options->image ?: options->root ?: "/";
	r = options->image
		    ? fsmap_open_image(mending->source, options->partition, &mending->map, &fault)
		    : fsmap_open_root(mending->source, &mending->map, &fault);
	if (r >= 0)
		r = fsmap_find_stale(mending->map, list, !options->name, &mending->profile,
				     &mending->staleness, &fault);
	if (r < 0)
		return log_error(r, "cannot map %s: %s", ESCAPED(mending->source), fault.text);
	return 0;
}

/* A vendor's list belongs to its package, so the mended one becomes the machine's own. */
static int save_as_own(struct chosen_list *chosen, const struct list *list)
{
	struct state_paths state = state_find(&chosen->root, &chosen->settings);
	int r = root_make_folder(&chosen->root, state.folder);
	AUTO_CLOSE int folder_fd = r < 0 ? r : root_open_path(&chosen->root, state.folder, O_PATH);
	char path[64];

	memcpy(chosen->located, state.list, sizeof(state.list));
	snprintf(path, sizeof(path), "/proc/self/fd/%d/" LIST_NAME, folder_fd);
	return folder_fd < 0 ? folder_fd : list_save(list, path, 0600);
}

static int save_in_place(const struct chosen_list *chosen, const struct list *list)
{
	char link[32], path[PATH_MAX];
	int r;

	/* The file itself, and not a link that leads to it. */
	snprintf(link, sizeof(link), "/proc/self/fd/%d", chosen->fd);
	if (!realpath(chosen->path == chosen->located ? link : chosen->path, path))
		return -errno;
	remove_unfinished_files(path);
	r = list_save(list, path, chosen->status.st_mode & 0777);
	if (r == 0 && chosen->status.st_uid != geteuid() &&
	    lchown(path, chosen->status.st_uid, chosen->status.st_gid) < 0)
		log_note("warning: %s has a new owner: %s", ESCAPED(path), error_text(-errno));
	return r;
}

static bool is_for_another_filesystem(const struct staleness *staleness)
{
	for (size_t i = 0; i < staleness->n_entries; i++)
		if (staleness->entries[i].cause == STALE_FILESYSTEM)
			return true;
	return false;
}

int mending_save(struct mending *mending)
{
	struct chosen_list *chosen = &mending->chosen;
	const struct list_totals old = totals_of_list(&chosen->list);
	AUTO(list_done) struct list list = { 0 };
	struct fault fault;
	int r;

	if (mending->staleness.loses_metadata)
		return log_error(-EACCES,
				 "the metadata in %s cannot be mapped again without read access to "
				 "its device; run this as root, with /dev mounted",
				 ESCAPED(chosen->path));
	r = fsmap_build_list(mending->map, &mending->profile, NULL, &list, &fault);
	if (r < 0)
		return log_error(r, "cannot map %s: %s", ESCAPED(mending->source), fault.text);
	list.filesystems->flags |= chosen->list.filesystems->flags & FS_SORTED;
	mending->totals = totals_of_list(&list);
	if (list.n_extents == 0 || (mending->totals.data_bytes == 0 && old.data_bytes > 0))
		return log_error(-ENODATA,
				 "none of the files in %s is in %s, so the list is left as it is",
				 ESCAPED(chosen->path), ESCAPED(mending->source));
	if (is_for_another_filesystem(&mending->staleness) &&
	    mending->totals.n_files * 2 < old.n_files)
		return log_error(
			-ENODATA,
			"%s was made for another file system, and most of its files are not "
			"in %s, so it is left as it is; to map the rest, export it and build",
			ESCAPED(chosen->path), ESCAPED(mending->source));

	if (chosen->path == chosen->located && path_is_under(chosen->path, VENDOR_FOLDER))
		r = save_as_own(chosen, &list);
	else
		r = save_in_place(chosen, &list);
	return r < 0 ? log_write_error(r, chosen->path) : 0;
}
