/* Finds the successor of a file that an update has renamed: the same name with another version. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blocklist/kernel_modules.h"
#include "fsmap/renames/candidates.h"
#include "fsmap/renames/renames.h"
#include "fsmap/renames/versions.h"

/* A path can hold several versions, as in python3.11/__pycache__/os.cpython-311.pyc. */
#define MAX_VERSIONS_IN_PATH 4

/* Which names may succeed one that is gone. */
struct wanted {
	enum file_type type;
	bool may_be_listed;
};

static bool is_listed(const struct renames *renames, const char *path)
{
	return list_index_find(&renames->old, path) >= 0;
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
		if (has_version(path.text))
			r = candidates_add(&renames->versions, shape_of(path.text).text, path.text);
	}
	return r;
}

/* Gives the wanted candidates of one shape. Only that shape is looked up: folders can be huge. */
static int sift(struct renames *renames, const char *shape, struct wanted wanted,
		struct candidates **ret)
{
	const struct candidates *all = candidates_find(&renames->versions, shape);
	struct build *scratch = &renames->scratch;
	char key[sizeof(struct path) + 16];
	struct node *node;
	int r;

	snprintf(key, sizeof(key), "%u %d%s", wanted.type, wanted.may_be_listed, shape);
	*ret = candidates_find(&renames->versions, key);
	if (*ret || !all)
		return 0;
	r = candidates_add(&renames->versions, key, NULL);
	for (size_t i = 0; r >= 0 && i < all->n_paths; i++)
		if ((wanted.may_be_listed || !is_listed(renames, all->paths[i])) &&
		    resolve_path(scratch, all->paths[i], false, &node) >= 0 &&
		    scratch->list.files[node->file->index].type == wanted.type)
			r = candidates_add(&renames->versions, key, all->paths[i]);
	*ret = candidates_find(&renames->versions, key);
	return r;
}

static int choose_version(struct renames *renames, const struct node *missing, struct wanted wanted,
			  struct node **ret)
{
	struct candidates *versions;
	const char *best;
	int r;

	if (!has_version(missing->path))
		return -ENOENT;
	r = read_folder(renames, missing->parent);
	if (r >= 0)
		r = sift(renames, shape_of(missing->path).text, wanted, &versions);
	if (r < 0)
		return r;
	best = candidates_most_alike(versions, missing->path);
	return best ? resolve_path(&renames->scratch, best, false, ret) : -ENOENT;
}

/* A profile that names one file of python3.12 must not lose all its files of python3.11. */
static int choose_folder(struct renames *renames, const struct node *missing, struct node **ret)
{
	int r = choose_version(renames, missing, (struct wanted){ FILE_DIRECTORY, false }, ret);

	if (r != -ENOENT || !has_dotted_version(missing->path))
		return r;
	return choose_version(renames, missing, (struct wanted){ FILE_DIRECTORY, true }, ret);
}

/* The count of numbers tells a link such as libz.so.1 from a file such as libz.so.1.3.1. */
static int choose_of_any_type(struct renames *renames, const struct node *missing, bool has_ranges,
			      struct node **ret)
{
	static const enum file_type types[] = { FILE_REGULAR, FILE_DIRECTORY, FILE_SYMLINK };
	int n_numbers = count_numbers(missing->path), least_distance = 0;

	*ret = NULL;
	for (size_t i = 0; i < N_ELEMENTS(types); i++) {
		struct node *version;
		int r, distance;

		/* A recording gives ranges only to the file that holds them. */
		if (types[i] == FILE_SYMLINK && has_ranges && *ret)
			break;
		r = choose_version(renames, missing, (struct wanted){ types[i], false }, &version);
		if (r == -ENOENT)
			continue;
		if (r < 0)
			return r;
		distance = abs(count_numbers(version->path) - n_numbers);
		if (!*ret || distance < least_distance) {
			*ret = version;
			least_distance = distance;
		}
	}
	return *ret ? 0 : -ENOENT;
}

static int choose_file(struct renames *renames, const struct profile_entry *entry,
		       const struct node *missing, struct node **ret)
{
	int old = list_index_find(&renames->old, entry->path);
	unsigned type = old < 0 ? FILE_TYPE_UNKNOWN : renames->old.list->files[old].type;

	if (type == FILE_TYPE_UNKNOWN)
		return choose_of_any_type(renames, missing, entry->n_ranges > 0, ret);
	return choose_version(renames, missing, (struct wanted){ type, false }, ret);
}

/* An upgrade can leave a version's folder behind, nearly empty. Moves *old up to that folder. */
static int choose_newer_folder(struct renames *renames, struct node **old, struct node **ret)
{
	int r;

	do
		*old = (*old)->parent;
	while (*old && !has_dotted_version((*old)->path));
	if (!*old)
		return -ENOENT;
	r = choose_version(renames, *old, (struct wanted){ FILE_DIRECTORY, false }, ret);
	return r >= 0 && strverscmp((*ret)->path, (*old)->path) <= 0 ? -ENOENT : r;
}

const char *path_after(const char *path, const char *name)
{
	size_t n_bytes = strlen(name);

	for (const char *at = path; (at = strchr(at, '/')); at++)
		if (strncmp(at + 1, name, n_bytes) == 0 &&
		    (at[1 + n_bytes] == '/' || !at[1 + n_bytes]))
			return at + 1 + n_bytes;
	return NULL;
}

static int find_successor(struct renames *renames, const struct profile_entry *entry,
			  struct node **ret)
{
	struct path tried;

	snprintf(tried.text, sizeof(tried.text), "%s", entry->path);
	for (unsigned i = 0; i <= MAX_VERSIONS_IN_PATH; i++) {
		struct node *missing, *version;
		struct path rest;
		int r = resolve_path(&renames->scratch, tried.text, false, &missing);

		if (r >= 0 && i > 0 && !is_listed(renames, missing->path)) {
			*ret = missing;
			return 0;
		}
		if (r != -ENOENT || !path_after(tried.text, missing->name))
			break;
		r = *path_after(tried.text, missing->name)
			    ? choose_folder(renames, missing, &version)
			    : choose_file(renames, entry, missing, &version);
		if (r == -ENOENT && i == 0)
			r = choose_newer_folder(renames, &missing, &version);
		if (r < 0 || !path_after(tried.text, missing->name))
			return r ?: -ENOENT;
		snprintf(rest.text, sizeof(rest.text), "%s", path_after(tried.text, missing->name));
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
	r = find_successor(renames, entry, ret);
	if (r < 0)
		return error_is_shortage(r) ? r : 0;
	return renames_add_successor(renames, entry, *ret);
}
