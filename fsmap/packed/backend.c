/* The backend for packed images, which gives the same list as their source tree. */
#include <string.h>

#include "fsmap/backend.h"

static struct packed_inode inode_of(const struct file *file)
{
	return (struct packed_inode){ file->status.inode, file->status.size_bytes,
				      file->status.mode };
}

/* A directory is read once, with its inodes, since they share compressed blocks. */
static int load_names(struct packed *packed, struct file *directory)
{
	struct packed_inode inode = inode_of(directory);
	int r;

	if (directory->packed_names.n_rows > 0)
		return 0;
	r = packed->format->read_directory(packed, &inode, &directory->packed_names);
	packed->has_unreadable_directory |= r == -EOPNOTSUPP;
	if (r < 0)
		table_done(&directory->packed_names);
	return r;
}

struct file_status packed_backend_status(struct volume *volume, const struct packed_inode *inode)
{
	return (struct file_status){ .volume = volume,
				     .inode = inode->id,
				     .size_bytes = inode->size_bytes,
				     .mode = inode->mode };
}

static int packed_look_up(struct build *build, const struct node *node, struct file_status *ret)
{
	struct file *directory = node->parent->file;
	struct packed *packed = directory->status.volume->packed;
	const struct packed_inode *inode;
	int r;

	(void)build;
	/* After an unreadable directory all lookups fail: a caller may have taken it as empty. */
	if (packed->has_unreadable_directory)
		return -EOPNOTSUPP;
	r = load_names(packed, directory);
	if (r < 0)
		return r;
	inode = table_find(&directory->packed_names, node->name, strlen(node->name));
	if (!inode)
		return -ENOENT;
	*ret = packed_backend_status(directory->status.volume, inode);
	return 0;
}

static int packed_read_link(struct build *build, const struct node *node, char **ret)
{
	struct packed *packed = node->file->status.volume->packed;
	struct packed_inode link = inode_of(node->file);
	char target[MAX_PATH_BYTES + 1] = "";
	int r = 0;

	(void)build;
	if (link.size_bytes < sizeof(target))
		r = packed->format->read_link(packed, &link, target);
	if (r < 0)
		return r;
	if (!*target || strlen(target) != link.size_bytes)
		return packed_damaged(packed, "A symbolic link has no proper target");
	*ret = strdup(target);
	return *ret ? 0 : -ENOMEM;
}

static int packed_list_names(struct build *build, const struct node *folder, struct table *names)
{
	const struct table *own = &folder->file->packed_names;
	int r = load_names(folder->file->status.volume->packed, folder->file);

	(void)build;
	for (void *entry = NULL; r >= 0 && (entry = table_next(own, entry));)
		r = table_add_key(names, table_key(entry), strlen(table_key(entry)));
	return r;
}

static int packed_read_data(const struct fsmap *map, const struct file *file, int fd,
			    uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	struct packed *packed = file->status.volume->packed;
	struct packed_inode inode = inode_of(file);

	(void)map, (void)fd;
	return packed->format->read_data(packed, &inode, offset_bytes, buffer, n_bytes);
}

int packed_backend_open(struct volume *volume, const struct packed_format *format,
			struct fault *fault)
{
	static const struct backend backend = {
		.look_up = packed_look_up,
		.read_link = packed_read_link,
		.list_names = packed_list_names,
		.read_data = packed_read_data,
	};

	volume->backend = &backend;
	volume->identity = (struct list_filesystem){ .flags = FS_UNBOUND | FS_NO_ADDRESSES };
	return packed_open(format, volume->region, &volume->packed, fault);
}
