/* The backend for erofs and squashfs images, which gives the same list as their source tree. */
#include "fsmap/mapper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const struct packed_format *packed_format_of(const char *type)
{
	static const struct packed_format *const formats[] = { &erofs_format, &squashfs_format };

	for (size_t i = 0; i < N_ELEMENTS(formats); i++)
		if (strcmp(formats[i]->type, type) == 0)
			return formats[i];
	return NULL;
}

int packed_read(struct packed *packed, uint64_t offset_bytes, void *buffer, size_t n_bytes)
{
	const struct region *region = &packed->region;

	if (offset_bytes > region->size_bytes || n_bytes > region->size_bytes - offset_bytes)
		return packed_damaged(packed, "An address lies outside the image");
	if (pread(region->fd, buffer, n_bytes, region->offset_bytes + offset_bytes) !=
	    (ssize_t)n_bytes)
		return packed_damaged(packed, "A block cannot be read");
	return 0;
}

int packed_add_name(struct packed *packed, struct table *names, const char *name, size_t name_bytes,
		    struct packed_inode inode)
{
	struct packed_inode *entry;

	if (name_bytes == 0 || memchr(name, '/', name_bytes) || memchr(name, '\0', name_bytes) ||
	    table_find(names, name, name_bytes))
		return packed_damaged(packed, "A directory holds an impossible name");
	if (inode.size_bytes > MAX_OFFSET / 2)
		return packed_damaged(packed, "An inode has an impossible size");
	entry = table_add(names, name, name_bytes, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	*entry = inode;
	return 0;
}

int packed_open(const struct packed_format *format, struct region region, struct packed **ret,
		struct fault *fault)
{
	AUTO(packed_freep) struct packed *packed = calloc(1, sizeof(*packed));
	int r;

	if (!packed)
		return fault_from_errno(fault, -ENOMEM);
	*packed = (struct packed){ .format = format, .region = region };
	r = format->open(packed, fault);
	if (r >= 0 && !S_ISDIR(packed->root.mode))
		r = packed_damaged(packed, "The root is not a directory");
	if (r == -EUCLEAN)
		return fault_set(fault, r, "it is damaged (%s); make it again", packed->cause);
	if (r == -EOPNOTSUPP)
		return fault_set(fault, r, "%s", packed->cause);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(packed);
	return 0;
}

void packed_freep(struct packed **packed)
{
	if (!*packed)
		return;
	if ((*packed)->reader)
		(*packed)->format->close((*packed)->reader);
	free(TAKE_PTR(*packed));
}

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
	packed->met_unreadable_directory |= r == -EOPNOTSUPP;
	if (r < 0) {
		table_done(&directory->packed_names);
		directory->packed_names = (struct table){ 0 };
	}
	return r;
}

static int packed_look_up(struct build *build, const struct node *node, struct file_status *ret)
{
	struct packed *packed = build->map->packed;
	const struct packed_inode *inode = &packed->root;

	/* A search may have taken it for empty, and nothing must be built on that. */
	if (packed->met_unreadable_directory)
		return -EOPNOTSUPP;
	if (node->parent) {
		struct file *directory = node->parent->file;
		int r = load_names(packed, directory);

		if (r < 0)
			return r;
		inode = table_find(&directory->packed_names, node->name, strlen(node->name));
	}
	if (!inode)
		return -ENOENT;
	*ret = (struct file_status){
		.volume = build->map->volumes,
		.inode = inode->place,
		.size_bytes = inode->size_bytes,
		.mode = inode->mode,
	};
	return 0;
}

static int packed_read_link(struct build *build, const struct node *node, char **ret)
{
	struct packed *packed = build->map->packed;
	struct packed_inode link = inode_of(node->file);
	char target[MAX_PATH_BYTES + 1] = "";
	int r = 0;

	if (link.size_bytes < sizeof(target))
		r = packed->format->read_link(packed, &link, target);
	if (r < 0)
		return r;
	if (!*target || strlen(target) != link.size_bytes)
		return packed_damaged(packed, "A symbolic link has no proper target");
	*ret = strdup(target);
	return *ret ? 0 : -ENOMEM;
}

static int packed_map_data(struct build *build, const struct node *node, struct use_range range)
{
	return build_add_data(build, node->file, range, range.offset_bytes, NO_ADDRESS,
			      range.length_bytes);
}

static int packed_list_names(struct build *build, const struct node *folder, struct table *names)
{
	const struct table *own = &folder->file->packed_names;
	int r = load_names(build->map->packed, folder->file);

	for (void *entry = NULL; r >= 0 && (entry = table_next(own, entry));)
		r = table_add_key(names, table_key(entry), strlen(table_key(entry)));
	return r;
}

static int packed_read_data(const struct fsmap *map, const struct contents *contents,
			    uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	struct packed_inode inode = inode_of(contents->file);

	return map->packed->format->read_data(map->packed, &inode, offset_bytes, buffer, n_bytes);
}

const struct backend packed_backend = { packed_look_up, packed_read_link, packed_map_data,
					packed_list_names, packed_read_data };
