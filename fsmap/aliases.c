/* Translates paths between the mounts of one file system. */
#include "fsmap/aliases.h"

#include <stdio.h>
#include <string.h>

#include "base/pattern.h"

static const char *without_lone_slash(const char *path)
{
	return strcmp(path, "/") == 0 ? "" : path;
}

/* Replaces the leading folder of a path. False if the path is not in it, or gets too long. */
static bool rebase(const char *path, const char *from, const char *to, char ret[MAX_PATH_BYTES + 1])
{
	int length;

	if (!path_is_under(path, from))
		return false;
	length = snprintf(ret, MAX_PATH_BYTES + 1, "%s%s", without_lone_slash(to),
			  without_lone_slash(path) + strlen(without_lone_slash(from)));
	if (length == 0)
		memcpy(ret, "/", sizeof("/"));
	return length <= (int)MAX_PATH_BYTES;
}

static bool translate(const char *path, const struct mount_info *from, const struct mount_info *to,
		      char ret[MAX_PATH_BYTES + 1])
{
	char inner[MAX_PATH_BYTES + 1];

	return mounts_are_siblings(from, to) &&
	       rebase(path, from->mount_point, from->inner_path, inner) &&
	       rebase(inner, to->inner_path, to->mount_point, ret);
}

const struct mount_info *alias_skip_self_binds(const struct mounts *mounts,
					       const struct mount_info *mount)
{
	const struct mount_info *outer = NULL;
	char path[MAX_PATH_BYTES + 1];

	for (size_t i = 0; mount->has_sibling && i < mounts->n_items; i++) {
		const struct mount_info *other = &mounts->items[i];

		if (other != mount && path_is_under(mount->mount_point, other->mount_point) &&
		    (!outer || path_is_under(other->mount_point, outer->mount_point)))
			outer = other;
	}
	if (outer && strlen(outer->mount_point) < strlen(mount->mount_point) &&
	    translate(mount->mount_point, mount, outer, path) &&
	    strcmp(path, mount->mount_point) == 0)
		return alias_skip_self_binds(mounts, outer);
	return mount;
}

static const struct mount_info *find_mount(const struct mounts *mounts, const char *path)
{
	return alias_skip_self_binds(mounts, mounts_find(mounts, path));
}

/* Gives a file's path through another mount. False if the file is not visible through it. */
static bool path_through(const struct mounts *mounts, const char *path,
			 const struct mount_info *from, const struct mount_info *to,
			 char ret[MAX_PATH_BYTES + 1])
{
	return from != to && translate(path, from, to, ret) && find_mount(mounts, ret) == to;
}

static bool is_ostree_var(const struct mounts *mounts, const struct mount_info *mount)
{
	return mounts->is_ostree && strcmp(mount->mount_point, "/var") == 0;
}

static bool is_more_direct(const struct mounts *mounts, const struct mount_info *mount,
			   const struct mount_info *other)
{
	if (mount == mounts->items || other == mounts->items)
		return mount == mounts->items;
	if (is_ostree_var(mounts, mount) || is_ostree_var(mounts, other))
		return !is_ostree_var(mounts, other);
	if (mount->unreachable != other->unreachable)
		return other->unreachable;
	return (COMPARE(strlen(mount->inner_path), strlen(other->inner_path))
			?: COMPARE(mount, other)) < 0;
}

bool alias_find_direct(const struct mounts *mounts, const char *path, char ret[MAX_PATH_BYTES + 1])
{
	const struct mount_info *own, *best;
	char alias[MAX_PATH_BYTES + 1];

	if (mounts->n_items == 0)
		return false;
	best = own = find_mount(mounts, path);
	for (size_t i = 0; own->has_sibling && i < mounts->n_items; i++) {
		const struct mount_info *mount = &mounts->items[i];

		if (is_more_direct(mounts, mount, best) && mounts_is_for_boot(mounts, mount) &&
		    path_through(mounts, path, own, mount, alias)) {
			best = mount;
			memcpy(ret, alias, strlen(alias) + 1);
		}
	}
	return best != own;
}

bool alias_is_under(const struct mounts *mounts, const char *path, const char *pattern)
{
	const struct mount_info *own = mounts->n_items > 0 ? find_mount(mounts, path) : NULL;
	char alias[MAX_PATH_BYTES + 1];

	for (size_t i = 0; own && own->has_sibling && i < mounts->n_items; i++) {
		const struct mount_info *mount = &mounts->items[i];
		bool repeats_root = own == mounts->items &&
				    strlen(mount->inner_path) <= strlen(own->inner_path);

		/* If /jail mounts the whole root again, "/jail" must not cover every file. */
		if (path_through(mounts, path, own, mount, alias) &&
		    pattern_covers(pattern, alias) &&
		    !(repeats_root && pattern_covers_all_in(pattern, mount->mount_point)))
			return true;
	}
	return pattern_covers(pattern, path);
}

bool alias_is_under_any(const struct mounts *mounts, const char *path, const struct table *patterns)
{
	for (void *row = NULL; (row = table_next(patterns, row));)
		if (alias_is_under(mounts, path, table_key(row)))
			return true;
	return false;
}
