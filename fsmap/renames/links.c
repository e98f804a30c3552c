/* Finds the listed file that a symlink used to lead to, and so that file's successor. */
#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "fsmap/renames/candidates.h"
#include "fsmap/renames/renames.h"
#include "fsmap/renames/versions.h"

struct replacement {
	const struct node *successor;
	bool is_named_like_link;
};

/* The regular file that a listed symlink now leads to. NULL in any other case. */
static const struct node *target_of(struct renames *renames, size_t file)
{
	const struct list *list = renames->old.list;
	struct node *target;

	if (list->files[file].type != FILE_SYMLINK ||
	    resolve_path(&renames->scratch, list_file_path(list, file), true, &target) < 0)
		return NULL;
	return S_ISREG(target->file->status.mode) ? target : NULL;
}

/* Collects the listed files that no symlink leads to now: any may be a link's old target. */
static int find_unlinked_files(struct renames *renames)
{
	const struct list *list = renames->old.list;
	AUTO(table_done) struct table seen = { 0 };
	int r = 0;

	for (size_t i = 0; r >= 0 && i < list->n_files; i++) {
		const struct node *target = target_of(renames, i);

		if (target)
			r = table_add_key(&seen, target->path, strlen(target->path));
	}
	for (size_t i = 0; r >= 0 && i < list->n_extents; i++) {
		const char *path = list_file_path(list, list->extents[i].file);

		if (list->extents[i].kind != EXTENT_DATA || !has_version(path) ||
		    table_find(&seen, path, strlen(path)))
			continue;
		r = candidates_add(&renames->unlinked, stem_of(path).text, path);
		if (r >= 0)
			r = table_add_key(&seen, path, strlen(path));
	}
	return r;
}

/* As libz.so.1.2 is like libz.so.1, and libz.so.10 is not. */
static bool is_named_like(const char *path, const char *link)
{
	struct text rest = text_of(basename(path));

	return text_skip(&rest, basename(link)) &&
	       !(isdigit((unsigned char)rest.at[-1]) && isdigit((unsigned char)rest.at[0]));
}

/* As in libc-2.31.so, a name that tells nothing about its link. */
static bool has_version_before_ending(const char *path)
{
	const char *ending = strrchr(basename(path), '.');

	return ending && strcmp(ending, ".so") == 0 && has_dotted_version(path);
}

static int note_replacement(struct renames *renames, const char *path, struct replacement found)
{
	struct replacement *noted = table_find(&renames->replaced, path, strlen(path));

	if (!noted)
		noted = table_add(&renames->replaced, path, strlen(path), sizeof(*noted));
	if (!noted)
		return -ENOMEM;
	if (found.is_named_like_link || !noted->is_named_like_link)
		*noted = found;
	return 0;
}

int renames_check_link(struct renames *renames, size_t link, bool has_changed)
{
	const struct node *target = target_of(renames, link);
	int listed = target ? list_index_find(&renames->old, target->path) : -ENOENT;
	struct replacement found = { .successor = target };
	const char *replaced;
	struct node *node;

	if (!target || !has_version(target->path) || (listed >= 0 && (size_t)listed != link))
		return 0;
	if (!TAKE(renames->has_unlinked, true) && find_unlinked_files(renames) < 0)
		return -ENOMEM;
	replaced = candidates_most_alike(
		candidates_find(&renames->unlinked, stem_of(target->path).text), target->path);
	if (!replaced)
		return 0;
	found.is_named_like_link = is_named_like(replaced, list_file_path(renames->old.list, link));
	/* A file that still exists is superseded only by a changed link that is named like it. */
	if (!error_means_gone(resolve_path(&renames->scratch, replaced, false, &node)) &&
	    !(has_changed && found.is_named_like_link))
		return 0;
	/* libxcb-shm.so.0 has the stem of libxcb-dri2.so.0, but never led to it. */
	if (!has_changed && !found.is_named_like_link && !has_version_before_ending(replaced))
		return 0;
	return note_replacement(renames, replaced, found);
}

const struct node *renames_replacement_of(const struct renames *renames, size_t file)
{
	const char *path = list_file_path(renames->old.list, file);
	const struct replacement *noted = table_find(&renames->replaced, path, strlen(path));

	return noted ? noted->successor : NULL;
}
