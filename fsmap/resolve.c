/* Walks paths name by name, as the kernel would in a chroot to the root or image. */
#include "fsmap/resolve.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "fsmap/extents.h"

#define MAX_NAME_BYTES 255

static enum file_type type_of(mode_t mode)
{
	if (S_ISREG(mode))
		return FILE_REGULAR;
	if (S_ISDIR(mode))
		return FILE_DIRECTORY;
	return S_ISLNK(mode) ? FILE_SYMLINK : FILE_SPECIAL;
}

int build_add_filesystem(struct build *build, const struct volume *volume)
{
	size_t key = volume - build->map->volumes;
	int *index = table_find(&build->filesystems, &key, sizeof(key));

	if (!index) {
		index = table_add(&build->filesystems, &key, sizeof(key), sizeof(*index));
		if (!index)
			return -ENOMEM;
		*index = list_add_filesystem(&build->list, volume->mount_point, volume->identity);
	}
	return *index;
}

uint32_t link_checksum(struct build *build, const struct node *link)
{
	AUTO_FREE char *target = NULL;

	if (build->map->backend->read_link(build, link, &target) < 0)
		return 0;
	return crc32(0, (const uint8_t *)target, strlen(target)) ?: 1;
}

static int add_file(struct build *build, struct node *node, const struct file_status *status)
{
	struct list_file listed = { .first_use_ms = build->now_ms, .type = type_of(status->mode) };
	uint64_t key[] = { status->volume - build->map->volumes, status->device, status->inode };
	bool bound = !(status->volume->identity.flags & FS_UNBOUND);
	int r;

	node->file = table_find(&build->files, key, sizeof(key));
	if (node->file)
		return 0;

	r = build_add_filesystem(build, status->volume);
	if (r < 0)
		return r;
	listed.filesystem = r;
	/* A directory's size depends on the file system, so an unbound list omits it. */
	if (bound || listed.type != FILE_DIRECTORY)
		listed.size_bytes = status->size_bytes;
	if (bound) {
		listed.inode = status->inode;
		listed.mtime_ns = file_mtime_ns(status);
	}
	r = list_add_file(&build->list, node->path, listed);
	if (r < 0)
		return r;

	node->file = table_add(&build->files, key, sizeof(key), sizeof(*node->file));
	if (!node->file)
		return -ENOMEM;
	*node->file = (struct file){ .status = *status, .index = r };
	r = metadata_for_inode(build, node->file);
	/*
	 * A checksum of its target stands in for a symlink's generation. Nothing else would show
	 * a change: a source tree has no inodes or times, and a reproducible image repeats them.
	 */
	if (r >= 0 && listed.type == FILE_SYMLINK && (!bound || fsmap_is_image(build->map)) &&
	    build->list.files[node->file->index].generation == 0)
		build->list.files[node->file->index].generation = link_checksum(build, node);
	return r;
}

static int check_protected(const struct fsmap *map, const struct file_status *status)
{
	if (!map->protected || fsmap_is_image(map) ||
	    !protected_files_hold(map->protected,
				  (struct file_id){ status->device, status->inode }))
		return 0;
	if (map->protected->leaves_out)
		return ERROR_LEFT_OUT;
	map->protected->was_reached = true;
	return 0;
}

/* A file is listed by the first path that reaches it, so its direct path has to come first. */
static int resolve_direct_path(struct build *build, const struct node *node)
{
	char direct[MAX_PATH_BYTES + 1];
	struct node *found;
	int r = 0;

	if (alias_find_direct(&build->map->mounts, node->path, direct))
		r = resolve_path(build, direct, false, &found);
	return error_is_shortage(r) || r == -E2BIG ? r : 0;
}

static int look_up(struct build *build, struct node *node)
{
	struct file_status status;
	int r;

	if (alias_is_under_any(&build->map->mounts, node->path, &build->map->excluded))
		return ERROR_LEFT_OUT;
	r = resolve_direct_path(build, node);
	if (r >= 0 && node->parent)
		r = metadata_for_lookup(build, node);
	if (r >= 0)
		r = build->map->backend->look_up(build, node, &status);
	if (r >= 0)
		r = check_protected(build->map, &status);
	return r < 0 ? r : add_file(build, node, &status);
}

static int find_node(struct build *build, struct node *parent, const char *path, struct node **ret)
{
	struct node *node = table_find(&build->nodes, path, strlen(path));

	if (!node) {
		node = table_add(&build->nodes, path, strlen(path), sizeof(*node));
		if (!node)
			return -ENOMEM;
		node->path = table_key(node);
		node->name = strrchr(node->path, '/') + 1;
		node->parent = parent;
		/* Ends the recursion if the node's direct path leads back through the node. */
		node->error = -ELOOP;
		node->error = look_up(build, node);
	}
	*ret = node;
	return node->error;
}

static int step_down(struct build *build, const char *name, size_t name_bytes, struct node **at)
{
	const char *folder = (*at)->parent ? (*at)->path : "";
	char path[MAX_PATH_BYTES + 1];

	if (name_bytes > MAX_NAME_BYTES || strlen(folder) + 1 + name_bytes > MAX_PATH_BYTES)
		return -ENAMETOOLONG;
	snprintf(path, sizeof(path), "%s/%.*s", folder, (int)name_bytes, name);
	return find_node(build, *at, path, at);
}

static int walk(struct build *build, const char *path, bool follow, unsigned *n_links,
		struct node **at);

static int follow_link(struct build *build, unsigned *n_links, struct node **at)
{
	struct node *link = *at;

	if (++*n_links > MAX_SYMLINKS)
		return -ELOOP;
	if (!link->target) {
		int r = build->map->backend->read_link(build, link, &link->target);

		if (r < 0)
			return r;
	}
	*at = link->parent ?: link;
	return walk(build, link->target, true, n_links, at);
}

/* Moves *at along the path. */
static int walk(struct build *build, const char *path, bool follow, unsigned *n_links,
		struct node **at)
{
	int r = *path == '/' ? find_node(build, NULL, "/", at) : 0;

	while (r >= 0 && *(path += strspn(path, "/"))) {
		size_t name_bytes = strcspn(path, "/");
		bool is_last = path[name_bytes] == '\0';

		if (name_bytes == 2 && memcmp(path, "..", 2) == 0)
			*at = (*at)->parent ?: *at;
		else if (name_bytes != 1 || *path != '.')
			r = step_down(build, path, name_bytes, at);

		if (r >= 0 && S_ISLNK((*at)->file->status.mode) && (follow || !is_last))
			r = follow_link(build, n_links, at);
		if (r >= 0 && !is_last && !S_ISDIR((*at)->file->status.mode))
			r = -ENOTDIR;
		path += name_bytes;
	}
	return r;
}

int resolve_path(struct build *build, const char *path, bool follow, struct node **ret)
{
	unsigned n_links = 0;
	int r = find_node(build, NULL, "/", ret);

	return r < 0 ? r : walk(build, path + strspn(path, "/"), follow, &n_links, ret);
}

int resolve_entry(struct build *build, const struct profile_entry *entry, struct node **ret)
{
	bool follow = profile_entry_has_data(entry) || (entry->flags & USE_WRITTEN);

	return resolve_path(build, entry->path, follow, ret);
}

void build_done(struct build *build)
{
	for (struct node *node = NULL; (node = table_next(&build->nodes, node));)
		free(node->target);
	for (struct file *file = NULL; (file = table_next(&build->files, file));) {
		ext_directory_freep(&file->directory);
		table_done(&file->packed_names);
	}
	table_done(&build->nodes);
	table_done(&build->files);
	table_done(&build->filesystems);
	table_done(&build->metadata_blocks);
	list_done(&build->list);
	closep(&build->directory_fd);
	closep(&build->file_fd);
}
