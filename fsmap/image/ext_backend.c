/* The backend for an ext image, which is read through libext2fs. */
#include <sys/stat.h>

#include "fsmap/extents.h"

int ext_backend_status(struct volume *volume, uint64_t number, struct file_status *ret)
{
	struct ext_inode inode;
	int r = ext_read_inode(volume->ext, number, &inode);

	if (r < 0)
		return r;
	if (number == EXT2_ROOT_INO && !S_ISDIR(inode.fields.i_mode))
		return ext_damaged(volume->ext, "The root is not a directory");
	*ret = (struct file_status){
		.volume = volume,
		.inode = number,
		.size_bytes = ext_inode_size_bytes(&inode),
		.mtime = ext_inode_mtime(volume->ext, &inode),
		.mode = inode.fields.i_mode,
	};
	return 0;
}

static int image_look_up(struct build *build, const struct node *node, struct file_status *ret)
{
	(void)build;
	if (node->entry_inode == 0)
		return -ENOENT;
	return ext_backend_status(node->parent->file->status.volume, node->entry_inode, ret);
}

static int image_read_link(struct build *build, const struct node *node, char **ret)
{
	struct ext *ext = node->file->status.volume->ext;
	struct ext_inode inode;
	int r = ext_read_inode(ext, node->file->status.inode, &inode);

	(void)build;
	return r < 0 ? r : ext_read_link(ext, &inode, ret);
}

struct data_request {
	struct build *build;
	const struct file *file;
	struct use_range range;
	uint64_t block_bytes;
};

static int add_run(void *context, struct ext_run run)
{
	const struct data_request *request = context;
	uint64_t block_bytes = request->block_bytes;

	return build_add_data(request->build, request->file, request->range,
			      run.logical_block * block_bytes, run.physical_block * block_bytes,
			      run.n_blocks * block_bytes);
}

static int image_map_data(struct build *build, const struct node *node, struct use_range range)
{
	struct ext *ext = node->file->status.volume->ext;
	struct data_request request = { build, node->file, range, ext->fs->blocksize };
	struct ext_visitor visitor = { .run = add_run, .context = &request };
	uint64_t end_bytes = range.offset_bytes + range.length_bytes;
	struct ext_inode inode;
	int r = ext_read_inode(ext, node->file->status.inode, &inode);

	if (r < 0)
		return r;
	return ext_walk(ext, &inode, range.offset_bytes / request.block_bytes,
			ext2fs_div64_ceil(end_bytes, request.block_bytes), &visitor);
}

static int image_list_names(struct build *build, const struct node *folder, struct table *names)
{
	AUTO(ext_directory_freep) struct ext_directory *directory = NULL;
	int r = ext_directory_open(folder->file->status.volume->ext, folder->file->status.inode,
				   &directory);

	(void)build;
	return r < 0 ? r : ext_directory_list(directory, names);
}

static int image_read_data(const struct fsmap *map, const struct file *file, int fd,
			   uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	struct ext *ext = file->status.volume->ext;
	struct ext_inode inode;
	int r = ext_read_inode(ext, file->status.inode, &inode);

	(void)map, (void)fd;
	return r < 0 ? r : ext_read_data(ext, &inode, offset_bytes, buffer, n_bytes);
}

int ext_backend_open(struct volume *volume, struct fault *fault)
{
	static const struct backend backend = {
		.look_up = image_look_up,
		.read_link = image_read_link,
		.map_data = image_map_data,
		.list_names = image_list_names,
		.read_data = image_read_data,
	};

	volume->backend = &backend;
	return ext_open(volume->region, EXT_IMAGE, &volume->ext, fault);
}
