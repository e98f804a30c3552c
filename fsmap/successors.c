/* Finds the new name of what an update has renamed: the same name with another version in it. */
#include "fsmap/comparison.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DIGITS "0123456789"
/* As in python3.11/__pycache__/os.cpython-311.pyc */
#define MAX_VERSIONS_IN_PATH 4

struct path {
	char text[MAX_PATH_BYTES + 1];
};

/* The unlisted names in one folder that differ only in their versions. */
struct versions {
	char **paths;
	size_t n_paths, capacity;
};

void successors_done(struct comparison *comparison)
{
	for (struct versions *at = NULL; (at = table_next(&comparison->versions, at));) {
		for (size_t i = 0; i < at->n_paths; i++)
			free(at->paths[i]);
		free(at->paths);
	}
	table_done(&comparison->versions);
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

static int add_version(struct comparison *comparison, const char *path)
{
	struct path shape = shape_of(path);
	struct versions *versions =
		table_find(&comparison->versions, shape.text, strlen(shape.text))
			?: table_add(&comparison->versions, shape.text, strlen(shape.text),
				     sizeof(*versions));

	if (!versions ||
	    ARRAY_RESERVE(versions->paths, versions->capacity, versions->n_paths + 1) < 0)
		return -ENOMEM;
	versions->paths[versions->n_paths] = strdup(path);
	return versions->paths[versions->n_paths++] ? 0 : -ENOMEM;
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
			r = add_version(comparison, path.text);
	}
	return r;
}

/* The highest version that is the right kind of file. */
static int choose_version(struct comparison *comparison, const struct node *missing,
			  enum file_type type, struct node **ret)
{
	struct build *scratch = &comparison->scratch;
	struct path shape = shape_of(missing->path);
	const struct versions *versions;
	struct node *best = NULL, *node;
	int r;

	if (!has_version(missing->path))
		return -ENOENT;
	r = read_folder(comparison, missing->parent);
	if (r < 0)
		return r;
	versions = table_find(&comparison->versions, shape.text, strlen(shape.text));
	for (size_t i = 0; versions && i < versions->n_paths; i++)
		if ((!best || strverscmp(versions->paths[i], best->path) > 0) &&
		    resolve_path(scratch, versions->paths[i], false, &node) >= 0 &&
		    scratch->list.files[node->file->index].type == type)
			best = node;
	*ret = best;
	return best ? 0 : -ENOENT;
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

static size_t first_entry_from(const struct profile *profile, const char *path)
{
	size_t low = 0, high = profile->n_entries;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(profile->entries[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Goes from where the new name would stand in the profile, so the closest version comes first. */
static int find_predecessor(const struct comparison *comparison, const char *path, int step)
{
	size_t stem_bytes = name_of(path) - path + strcspn(name_of(path), DIGITS);
	const struct profile *profile = comparison->profile;
	struct path shape = shape_of(path);

	for (size_t i = first_entry_from(profile, path) - (step < 0);
	     i < profile->n_entries && strncmp(profile->entries[i].path, path, stem_bytes) == 0;
	     i += step) {
		const char *listed = profile->entries[i].path;
		int old = mapping_find(&comparison->old, listed);

		if (old >= 0 && comparison->old.summaries[old].data_bytes > 0 &&
		    strcmp(shape_of(listed).text, shape.text) == 0)
			return old;
	}
	return -ENOENT;
}

static size_t likeness(const struct list *list, int file, const char *path)
{
	size_t n_bytes = 0;

	while (file >= 0 && path[n_bytes] && path[n_bytes] == list_file_path(list, file)[n_bytes])
		n_bytes++;
	return n_bytes;
}

void follow_changed_links(struct comparison *comparison)
{
	const struct list *list = comparison->old.list;

	for (size_t i = 0; i < list->n_files; i++) {
		struct file_summary *summary;
		struct node *target;
		int lower, higher;

		if (list->files[i].type != FILE_SYMLINK || !comparison->old.summaries[i].cause ||
		    resolve_path(&comparison->scratch, list_file_path(list, i), true, &target) <
			    0 ||
		    !S_ISREG(target->file->status.mode) || !has_version(target->path) ||
		    mapping_find(&comparison->old, target->path) >= 0)
			continue;
		lower = find_predecessor(comparison, target->path, -1);
		higher = find_predecessor(comparison, target->path, 1);
		if (likeness(list, higher, target->path) > likeness(list, lower, target->path))
			lower = higher;
		if (lower < 0)
			continue;
		summary = &comparison->old.summaries[lower];
		summary->successor = target->path;
		summary->cause = summary->cause ?: STALE_SUPERSEDED;
	}
}
