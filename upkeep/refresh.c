#include "upkeep/refresh.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/paths.h"
#include "cli/message.h"
#include "upkeep/state.h"

void mending_done(struct mending *mending)
{
	staleness_done(&mending->staleness);
	exclusions_done(&mending->exclusions);
	profile_done(&mending->profile);
	fsmap_freep(&mending->map);
	file_place_done(&mending->place);
	chosen_list_done(&mending->chosen);
}

uint64_t staleness_bytes(const struct staleness *staleness)
{
	uint64_t n_bytes = 0;

	for (size_t i = 0; i < staleness->n_entries; i++)
		n_bytes += staleness->entries[i].listed_bytes;
	return n_bytes;
}

bool chosen_is_vendors(const struct chosen_list *chosen)
{
	return chosen->path == chosen->located && path_is_under(chosen->path, VENDOR_FOLDER);
}

static enum list_readers readers_now(const struct chosen_list *chosen)
{
	return chosen->status.st_mode & 0044 ? LIST_SHARED : LIST_PRIVATE;
}

static enum list_readers readers_once_saved(const struct chosen_list *chosen)
{
	return chosen_is_vendors(chosen) ? LIST_PRIVATE : readers_now(chosen);
}

/* Of the file itself, and not of a link that leads to it. */
static int find_place(const struct chosen_list *chosen, struct file_place *place)
{
	char link[32], path[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", chosen->fd);
	if (!realpath(chosen->path == chosen->located ? link : chosen->path, path))
		return -errno;
	return file_place_open(place, AT_FDCWD, path);
}

int mending_begin(struct mending *mending, const struct options *options, enum list_lock lock)
{
	const struct list *list = &mending->chosen.list;
	struct list_kind kind = { .learns = !options->name };
	struct fault fault = { "out of memory" };
	int r;

	r = chosen_list_load(&mending->chosen, options, LIST_WHOLE, lock);
	if (r < 0)
		return r;
	if (lock == LOAD_LOCKED)
		mending->place_error = find_place(&mending->chosen, &mending->place);
	kind.readers = (lock == LOAD_LOCKED ? readers_once_saved : readers_now)(&mending->chosen);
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
		r = fsmap_find_stale(mending->map, list, kind, &mending->profile,
				     &mending->staleness, &fault);
	/* The settings are those of a root, and say nothing of an image. */
	if (r >= 0 && !options->image)
		r = exclusions_load(&mending->exclusions, &mending->chosen.settings, mending->map,
				    &fault);
	if (r >= 0)
		r = staleness_add_excluded(&mending->staleness, &mending->exclusions, list,
					   &mending->profile, &fault);
	if (r < 0)
		return log_error(r, "cannot map %s: %s", ESCAPED(mending->source), fault.text);
	return 0;
}

static int save_as_own(struct chosen_list *chosen, const struct list *list)
{
	struct state_paths state = state_find(&chosen->root, &chosen->settings);
	int r = root_make_folder(&chosen->root, state.folder);
	AUTO_CLOSE int folder_fd = r < 0 ? r : root_open_path(&chosen->root, state.folder, O_PATH);
	char path[64];

	memcpy(chosen->located, state.list, sizeof(state.list));
	snprintf(path, sizeof(path), "/proc/self/fd/%d/" LIST_NAME, folder_fd);
	return log_write_result(folder_fd < 0 ? folder_fd : list_save(list, path, 0600),
				chosen->path);
}

/* Root may be doing this for a user, who can point the list's path anywhere in the meantime. */
static int save_in_place(const struct mending *mending, const struct list *list)
{
	const struct chosen_list *chosen = &mending->chosen;
	const struct file_place *place = &mending->place;
	const struct file_access access = { chosen->status.st_mode & 0777, &chosen->status,
					    chosen->fd };
	AUTO_FREE void *bytes = NULL;
	struct stat status;
	size_t n_bytes = 0;
	int r = mending->place_error ?: list_serialize(list, &bytes, &n_bytes);

	if (r < 0)
		return log_write_error(r, chosen->path);
	if (fstatat(place->folder_fd, place->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !is_same_file(&status, &chosen->status))
		return log_error(-ESTALE,
				 "%s was moved or replaced meanwhile, so nothing is written",
				 ESCAPED(chosen->path));
	file_place_remove_unfinished(place);
	return log_write_result(file_place_write(place, bytes, n_bytes, access), chosen->path);
}

static bool has_excluded(const struct staleness *staleness)
{
	for (size_t i = 0; i < staleness->n_entries; i++)
		if (staleness->entries[i].cause == STALE_EXCLUDED)
			return true;
	return false;
}

static int refuse_all_excluded(const struct chosen_list *chosen)
{
	const char *remedy = "delete it";

	if (chosen_is_vendors(chosen))
		remedy = "delete it, or build it again";
	else if (chosen->path == chosen->located)
		remedy = "run 'bootwarm reset'";
	return log_error(-ENODATA,
			 "the exclude settings leave no data in %s, so the list is left as it is; "
			 "to be rid of its names, %s",
			 ESCAPED(chosen->path), remedy);
}

static int refuse_wrong_system(const struct mending *mending, const struct list *list)
{
	const struct chosen_list *chosen = &mending->chosen;
	const struct staleness *staleness = &mending->staleness;
	const char *remedy = "to map the rest, export it and build";
	bool is_emptied = list->n_extents == 0 || (mending->totals.data_bytes == 0 &&
						   totals_of_list(&chosen->list).data_bytes > 0);

	if (is_emptied && has_excluded(staleness) && !staleness_lacks_most(staleness))
		return refuse_all_excluded(chosen);
	if (is_emptied)
		return log_error(-ENODATA,
				 "none of the files in %s is in %s, so the list is left as it is",
				 ESCAPED(chosen->path), ESCAPED(mending->source));
	if (!staleness_lacks_most(staleness))
		return 0;
	if (chosen->path == chosen->located)
		remedy = "if they are gone for good, run 'bootwarm reset' to record again";
	else if (chosen->path == chosen->named)
		remedy = "if they are gone for good, record it again";
	return log_error(-ENODATA,
			 "most of the files in %s (%zu of %zu) are not in %s, so the list is left "
			 "as it is; %s",
			 ESCAPED(chosen->path), staleness->n_expected - staleness->n_found,
			 staleness->n_expected, ESCAPED(mending->source), remedy);
}

int mending_save(struct mending *mending)
{
	struct chosen_list *chosen = &mending->chosen;
	/* What is gone has been dropped already. A path that this user cannot read must stay. */
	enum list_readers readers =
		mending->staleness.n_unchecked > 0 ? LIST_PRIVATE : readers_once_saved(chosen);
	AUTO(list_done) struct list list = { 0 };
	struct fault fault;
	int r;

	if (mending->staleness.loses_metadata)
		return log_error(-EACCES,
				 "the metadata in %s cannot be mapped again without read access to "
				 "its device; run this as root, with /dev mounted",
				 ESCAPED(chosen->path));
	r = fsmap_build_list_for(mending->map, &mending->profile, readers, NULL, &list, &fault);
	if (r < 0)
		return log_error(r, "cannot map %s: %s", ESCAPED(mending->source), fault.text);
	list.filesystems->flags |= chosen->list.filesystems->flags & FS_SORTED;
	mending->totals = totals_of_list(&list);
	r = refuse_wrong_system(mending, &list);
	if (r < 0)
		return r;
	/* A write past ulimit -f is to fail with a message, and to leave no unfinished file. */
	signal(SIGXFSZ, SIG_IGN);
	return chosen_is_vendors(chosen) ? save_as_own(chosen, &list)
					 : save_in_place(mending, &list);
}
