/* Finds the new name of what an update has renamed: the same name with another version in it. */
#include "upkeep/stale/comparison.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fsmap/candidates.h"

#define DIGITS "0123456789"
/* As in python3.11/__pycache__/os.cpython-311.pyc */
#define MAX_VERSIONS_IN_PATH 4

struct path {
	char text[MAX_PATH_BYTES + 1];
};

void successors_done(struct comparison *comparison)
{
	pools_done(&comparison->versions);
	table_done(&comparison->folders_read);
}

static const char *name_of(const char *path)
{
	return strrchr(path, '/') + 1;
}

/* From "/lib/libz.so.1.2.13" to "/lib/libz.so.0". */
static struct path shape_of(const char *path)
{
	const char *name = name_of(path);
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

/* Among a program's files any number may be a version. Among data, "2" does not succeed "1". */
static bool has_version(const char *path)
{
	const char *name = name_of(path);

	for (const char *at = name; (at = strpbrk(at, DIGITS)); at++)
		if (strstr(name, ".so") || (at[1] == '.' && isdigit((unsigned char)at[2])) ||
		    path_is_under(path, "/usr/lib"))
			return true;
	return false;
}

static int read_folder(struct comparison *comparison, const struct node *folder)
{
	AUTO(table_done) struct table names = { 0 };
	struct build *scratch = &comparison->scratch;
	int r;

	if (table_find(&comparison->folders_read, folder->path, strlen(folder->path)))
		return 0;
	r = table_add_key(&comparison->folders_read, folder->path, strlen(folder->path));
	if (r >= 0)
		r = scratch->map->backend->list_names(scratch, folder, &names);
	for (void *name = NULL; r >= 0 && (name = table_next(&names, name));) {
		struct path path;

		snprintf(path.text, sizeof(path.text), "%s/%s", folder->parent ? folder->path : "",
			 table_key(name));
		if (has_version(path.text) && mapping_find(&comparison->old, path.text) < 0)
			r = pool_add(&comparison->versions, shape_of(path.text).text, path.text);
	}
	return r;
}

/* Looks at names only once their shape is asked for: a library folder holds thousands. */
static int sift_by_type(struct comparison *comparison, const char *shape, enum file_type type,
			struct pool **ret)
{
	const struct pool *all = pool_find(&comparison->versions, shape);
	struct build *scratch = &comparison->scratch;
	char key[sizeof(struct path) + 16];
	struct node *node;
	int r;

	snprintf(key, sizeof(key), "%u%s", type, shape);
	*ret = pool_find(&comparison->versions, key);
	if (*ret || !all)
		return 0;
	r = pool_add(&comparison->versions, key, NULL);
	for (size_t i = 0; r >= 0 && i < all->n_paths; i++)
		if (resolve_path(scratch, all->paths[i], false, &node) >= 0 &&
		    scratch->list.files[node->file->index].type == type)
			r = pool_add(&comparison->versions, key, all->paths[i]);
	*ret = pool_find(&comparison->versions, key);
	return r;
}

static int choose_version(struct comparison *comparison, const struct node *missing,
			  enum file_type type, struct node **ret)
{
	struct pool *versions;
	const char *best;
	int r;

	if (!has_version(missing->path))
		return -ENOENT;
	r = read_folder(comparison, missing->parent);
	if (r >= 0)
		r = sift_by_type(comparison, shape_of(missing->path).text, type, &versions);
	if (r < 0)
		return r;
	best = pool_most_alike(versions, missing->path);
	return best ? resolve_path(&comparison->scratch, best, false, ret) : -ENOENT;
}

/* What follows a name in a path; NULL if the name came from a link on the way. */
static const char *path_after(const char *path, const char *name)
{
	size_t n_bytes = strlen(name);

	for (const char *at = path; (at = strchr(at, '/')); at++)
		if (strncmp(at + 1, name, n_bytes) == 0 &&
		    (at[1 + n_bytes] == '/' || !at[1 + n_bytes]))
			return at + 1 + n_bytes;
	return NULL;
}

int find_successor(struct comparison *comparison, const char *path, struct node **ret)
{
	int old = mapping_find(&comparison->old, path);
	enum file_type type = old < 0 ? FILE_REGULAR : comparison->old.list->files[old].type;
	struct path tried;

	snprintf(tried.text, sizeof(tried.text), "%s", path);
	for (unsigned i = 0; i < MAX_VERSIONS_IN_PATH; i++) {
		struct node *missing, *version;
		struct path rest;
		int r = resolve_path(&comparison->scratch, tried.text, false, &missing);

		if (r >= 0 && i > 0) {
			*ret = missing;
			return 0;
		}
		if (r != -ENOENT || !path_after(tried.text, missing->name))
			break;
		snprintf(rest.text, sizeof(rest.text), "%s", path_after(tried.text, missing->name));
		r = choose_version(comparison, missing, rest.text[0] ? FILE_DIRECTORY : type,
				   &version);
		if (r < 0)
			return r;
		if (snprintf(tried.text, sizeof(tried.text), "%s%s", version->path, rest.text) >
		    (int)MAX_PATH_BYTES)
			break;
	}
	return -ENOENT;
}

int find_module(struct comparison *comparison, const char *folder, const char *path_within,
		struct node **ret)
{
	static const char *const compressions[] = { "", ".xz", ".zst", ".gz" };
	const char *ending = strstr(name_of(path_within), ".ko");
	int stem_bytes = ending ? ending + strlen(".ko") - path_within : (int)strlen(path_within);
	int r = -ENOENT;

	for (size_t i = 0; r == -ENOENT && i < (ending ? N_ELEMENTS(compressions) : 1); i++) {
		struct path path;

		snprintf(path.text, sizeof(path.text), "%s%.*s%s", folder, stem_bytes, path_within,
			 compressions[i]);
		r = resolve_path(&comparison->scratch, path.text, false, ret);
	}
	return r;
}

/* From "/lib/libc-2.31.so" or "/lib/libc.so.6" to "/lib/libc". */
static struct path stem_of(const char *path)
{
	struct path stem = { "" };

	memcpy(stem.text, path, name_of(path) - path + strcspn(name_of(path), DIGITS ".-"));
	return stem;
}

/* NULL unless the file was a link, and its path now leads to a regular file. */
static const struct node *target_of(struct comparison *comparison, size_t file)
{
	const struct list *list = comparison->old.list;
	struct node *target;

	if (list->files[file].type != FILE_SYMLINK ||
	    resolve_path(&comparison->scratch, list_file_path(list, file), true, &target) < 0)
		return NULL;
	return S_ISREG(target->file->status.mode) ? target : NULL;
}

/* A list does not hold where its links led. These are the files that one may have left. */
static int pool_unlinked_files(struct comparison *comparison, struct table *pools)
{
	const struct list *list = comparison->old.list;
	AUTO(table_done) struct table linked = { 0 };
	int r = 0;

	for (size_t i = 0; r >= 0 && i < list->n_files; i++) {
		const struct node *target = target_of(comparison, i);

		if (target)
			r = table_add_key(&linked, target->path, strlen(target->path));
	}
	for (size_t i = 0; r >= 0 && i < list->n_files; i++) {
		const char *path = list_file_path(list, i);

		if (comparison->old.summaries[i].data_bytes > 0 && has_version(path) &&
		    !table_find(&linked, path, strlen(path)))
			r = pool_add(pools, stem_of(path).text, path);
	}
	return r;
}

static void follow_link(struct comparison *comparison, struct table *unlinked, const char *link,
			const char *target)
{
	const char *left = pool_most_alike(pool_find(unlinked, stem_of(target).text), target);
	int old = left ? mapping_find(&comparison->old, left) : -ENOENT;
	struct file_summary *summary;

	if (old < 0)
		return;
	summary = &comparison->old.summaries[old];
	/* One that is still there gives up its entry only to the link that is named for it. */
	if (summary->cause != STALE_GONE &&
	    strncmp(name_of(left), name_of(link), strlen(name_of(link))) != 0)
		return;
	summary->successor = target;
	summary->cause = summary->cause ?: STALE_SUPERSEDED;
}

int follow_changed_links(struct comparison *comparison)
{
	AUTO(pools_done) struct table unlinked = { 0 };
	const struct list *list = comparison->old.list;
	bool pooled = false;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < list->n_files; i++) {
		enum stale_cause cause = comparison->old.summaries[i].cause;
		const struct node *target =
			cause && cause != STALE_METADATA ? target_of(comparison, i) : NULL;
		int listed = target ? mapping_find(&comparison->old, target->path) : -ENOENT;

		if (!target || !has_version(target->path) || (listed >= 0 && (size_t)listed != i))
			continue;
		if (!TAKE(pooled, true))
			r = pool_unlinked_files(comparison, &unlinked);
		follow_link(comparison, &unlinked, list_file_path(list, i), target->path);
	}
	return r;
}
