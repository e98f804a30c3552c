/* The backend of an image, which finds the grafts and leaves all else to each volume's own. */
#include "fsmap/image/grafts.h"

#include <string.h>
#include <sys/stat.h>

static const struct backend *backend_of(const struct node *node)
{
	return node->file->status.volume->backend;
}

static int grafted_look_up(struct build *build, const struct node *node, struct file_status *ret)
{
	const struct file_status *top =
		table_find(&build->map->grafts, node->path, strlen(node->path));

	if (!top)
		return backend_of(node->parent)->look_up(build, node, ret);
	/* A change to the image may have grown the folder since it was grafted. */
	if (top->volume->ext)
		return ext_backend_status(top->volume, top->inode, ret);
	*ret = *top;
	return 0;
}

static int grafted_read_link(struct build *build, const struct node *node, char **ret)
{
	return backend_of(node)->read_link(build, node, ret);
}

static int grafted_map_data(struct build *build, const struct node *node, struct use_range range)
{
	return backend_of(node)->map_data(build, node, range);
}

static int grafted_list_names(struct build *build, const struct node *folder, struct table *names)
{
	return backend_of(folder)->list_names(build, folder, names);
}

static int grafted_read_data(const struct fsmap *map, const struct file *file, int fd,
			     uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	return file->status.volume->backend->read_data(map, file, fd, offset_bytes, buffer,
						       n_bytes);
}

int graft_folder(struct fsmap *map, const char *path, const struct file_status *folder)
{
	static const struct backend backend = {
		.look_up = grafted_look_up,
		.read_link = grafted_read_link,
		.map_data = grafted_map_data,
		.list_names = grafted_list_names,
		.read_data = grafted_read_data,
	};
	struct file_status *top =
		table_find(&map->grafts, path, strlen(path))
			?: table_add(&map->grafts, path, strlen(path), sizeof(*top));

	if (!top)
		return -ENOMEM;
	*top = *folder;
	map->backend = &backend;
	return 0;
}

int graft_volume(struct fsmap *map, struct volume *volume)
{
	struct file_status top = { .volume = volume, .mode = S_IFDIR };

	if (volume->packed)
		top = packed_backend_status(volume, &volume->packed->root);
	else if (volume->ext)
		top.inode = EXT2_ROOT_INO;
	return graft_folder(map, volume->mount_point, &top);
}
