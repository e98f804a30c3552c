/* Finds the successor of a file that an update has renamed: the same name with another version. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "blocklist/kernel_modules.h"
#include "fsmap/renames/candidates.h"
#include "fsmap/renames/renames.h"

#define DIGITS "0123456789"
/* A path can hold several versions, as in python3.11/__pycache__/os.cpython-311.pyc. */
#define MAX_VERSIONS_IN_PATH 4

struct path {
	char text[MAX_PATH_BYTES + 1];
};

/* Replaces each version in the last name by 0: "/lib/libz.so.1.2.13" gives "/lib/libz.so.0". */
static struct path shape_of(const char *path)
{
	const char *name = basename(path);
	struct path shape = { "" };
	char *out = mempcpy(shape.text, path, name - path);

	while (*name) {
		if (!isdigit((unsigned char)*name)) {
			*out++ = *name++;
			continue;
		}
		*out++ = '0';
		do
			name += 1 + strspn(name + 1, DIGITS);
		while (*name && strchr(".-_+", *name) && isdigit((unsigned char)name[1]));
	}
	return shape;
}

/* Any number is a version in a library or under /usr/lib. Elsewhere it needs a dot, as in "1.2". */
static bool has_version(const char *path)
{
	const char *name = basename(path);

	for (const char *at = name; (at = strpbrk(at, DIGITS)); at++)
		if (strstr(name, ".so") || (at[1] == '.' && isdigit((unsigned char)at[2])) ||
		    path_is_under(path, "/usr/lib"))
			return true;
	return false;
}

static int read_folder(struct renames *renames, const struct node *folder)
{
	AUTO(table_done) struct table names = { 0 };
	struct build *scratch = &renames->scratch;
	int r;

	if (table_find(&renames->folders_read, folder->path, strlen(folder->path)))
		return 0;
	r = table_add_key(&renames->folders_read, folder->path, strlen(folder->path));
	if (r >= 0)
		r = scratch->map->backend->list_names(scratch, folder, &names);
	for (void *name = NULL; r >= 0 && (name = table_next(&names, name));) {
		struct path path;

		snprintf(path.text, sizeof(path.text), "%s/%s", folder->parent ? folder->path : "",
			 table_key(name));
		if (has_version(path.text) && list_index_find(&renames->old, path.text) < 0)
			r = candidates_add(&renames->versions, shape_of(path.text).text, path.text);
	}
	return r;
}

/* Gives the candidates of one shape and type. Only that shape is looked up: folders can be huge. */
static int sift_by_type(struct renames *renames, const char *shape, enum file_type type,
			struct candidates **ret)
{
	const struct candidates *all = candidates_find(&renames->versions, shape);
	struct build *scratch = &renames->scratch;
	char key[sizeof(struct path) + 16];
	struct node *node;
	int r;

	snprintf(key, sizeof(key), "%u%s", type, shape);
	*ret = candidates_find(&renames->versions, key);
	if (*ret || !all)
		return 0;
	r = candidates_add(&renames->versions, key, NULL);
	for (size_t i = 0; r >= 0 && i < all->n_paths; i++)
		if (resolve_path(scratch, all->paths[i], false, &node) >= 0 &&
		    scratch->list.files[node->file->index].type == type)
			r = candidates_add(&renames->versions, key, all->paths[i]);
	*ret = candidates_find(&renames->versions, key);
	return r;
}

static int choose_version(struct renames *renames, const struct node *missing, enum file_type type,
			  struct node **ret)
{
	struct candidates *versions;
	const char *best;
	int r;

	if (!has_version(missing->path))
		return -ENOENT;
	r = read_folder(renames, missing->parent);
	if (r >= 0)
		r = sift_by_type(renames, shape_of(missing->path).text, type, &versions);
	if (r < 0)
		return r;
	best = candidates_most_alike(versions, missing->path);
	return best ? resolve_path(&renames->scratch, best, false, ret) : -ENOENT;
}

/* The rest of a path after a name. NULL if the name came from a symlink's target instead. */
static const char *path_after(const char *path, const char *name)
{
	size_t n_bytes = strlen(name);

	for (const char *at = path; (at = strchr(at, '/')); at++)
		if (strncmp(at + 1, name, n_bytes) == 0 &&
		    (at[1 + n_bytes] == '/' || !at[1 + n_bytes]))
			return at + 1 + n_bytes;
	return NULL;
}

static int find_successor(struct renames *renames, const char *path, struct node **ret)
{
	int old = list_index_find(&renames->old, path);
	enum file_type type = old < 0 ? FILE_REGULAR : renames->old.list->files[old].type;
	struct path tried;

	snprintf(tried.text, sizeof(tried.text), "%s", path);
	for (unsigned i = 0; i < MAX_VERSIONS_IN_PATH; i++) {
		struct node *missing, *version;
		struct path rest;
		int r = resolve_path(&renames->scratch, tried.text, false, &missing);

		if (r >= 0 && i > 0) {
			*ret = missing;
			return 0;
		}
		if (r != -ENOENT || !path_after(tried.text, missing->name))
			break;
		snprintf(rest.text, sizeof(rest.text), "%s", path_after(tried.text, missing->name));
		r = choose_version(renames, missing, rest.text[0] ? FILE_DIRECTORY : type,
				   &version);
		if (r < 0)
			return r;
		if (snprintf(tried.text, sizeof(tried.text), "%s%s", version->path, rest.text) >
		    (int)MAX_PATH_BYTES)
			break;
	}
	return -ENOENT;
}

int renames_follow_gone(struct renames *renames, const struct profile_entry *entry,
			struct node **ret)
{
	int r;

	*ret = NULL;
	if ((entry->flags & USE_WRITTEN) || path_kernel_release(entry->path))
		return 0;
	r = find_successor(renames, entry->path, ret);
	if (r < 0)
		return error_is_shortage(r) ? r : 0;
	return renames_add_successor(renames, entry, *ret);
}

/* Cuts off the version: "/lib/libc-2.31.so" and "/lib/libc.so.6" both give "/lib/libc". */
static struct path stem_of(const char *path)
{
	struct path stem = { "" };

	memcpy(stem.text, path, basename(path) - path + strcspn(basename(path), DIGITS ".-"));
	return stem;
}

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

int renames_find_replaced_target(struct renames *renames, size_t link, struct replaced_target *ret)
{
	const char *name = basename(list_file_path(renames->old.list, link)), *replaced;
	const struct node *target = target_of(renames, link);
	int listed = target ? list_index_find(&renames->old, target->path) : -ENOENT;

	if (!target || !has_version(target->path) || (listed >= 0 && (size_t)listed != link))
		return 0;
	if (!TAKE(renames->has_unlinked, true) && find_unlinked_files(renames) < 0)
		return -ENOMEM;
	replaced = candidates_most_alike(
		candidates_find(&renames->unlinked, stem_of(target->path).text), target->path);
	if (!replaced)
		return 0;
	ret->file = list_index_find(&renames->old, replaced);
	ret->successor = target->path;
	ret->is_named_like_link = strncmp(basename(replaced), name, strlen(name)) == 0;
	return 1;
}
