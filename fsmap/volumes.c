/* Opens and frees the file systems of a root, and finds where their ext metadata lies. */
#include "fsmap/volumes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

int open_quietly(int dir_fd, const char *path, int flags)
{
	int fd;

	flags |= O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	fd = openat(dir_fd, path, flags | O_NOATIME);
	if (fd < 0 && errno == EPERM)
		fd = openat(dir_fd, path, flags);
	return fd < 0 ? -errno : fd;
}

/* FIEMAP gives logical addresses on btrfs, and on erofs does not flag compressed extents. */
static bool fiemap_gives_addresses(const struct mount_info *mount)
{
	return mount->device_path && major(mount->device) != 0 && strcmp(mount->type, "erofs") != 0;
}

/* If the device cannot be read, the volume gets no UUID and only its data is mapped. */
static void open_volume(struct volume *volume, const struct mount_info *mount)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	volume->mount_point = mount->mount_point;
	memcpy(volume->identity.type, mount->type, sizeof(mount->type));
	if (!fiemap_gives_addresses(mount))
		volume->identity.flags |= FS_NO_ADDRESSES;

	/* In a container the device's path may belong to another device. */
	if (!mount->device_path || stat(mount->device_path, &status) < 0 ||
	    !S_ISBLK(status.st_mode) || (major(mount->device) && status.st_rdev != mount->device))
		return;
	fd = open_quietly(AT_FDCWD, mount->device_path, 0);
	if (fd < 0)
		return;
	probe_identity((struct region){ .fd = fd }, &volume->identity);
	if (type_is_ext(mount->type))
		ext_open((struct region){ .fd = fd }, EXT_MOUNTED, &volume->ext, NULL);
}

struct volume *fsmap_volume(struct fsmap *map, const struct mount_info *mount)
{
	size_t index = alias_skip_self_binds(&map->mounts, mount) - map->mounts.items;

	if (!map->volumes[index].mount_point)
		open_volume(&map->volumes[index], &map->mounts.items[index]);
	return &map->volumes[index];
}

bool fsmap_has_mount(const struct fsmap *map, const char *path)
{
	if (map->mounts.n_items == 0)
		return table_find(&map->grafts, path, strlen(path));
	return strcmp(mounts_find(&map->mounts, path)->mount_point, path) == 0;
}

const struct volume *fsmap_failed_volume(const struct fsmap *map)
{
	for (size_t i = map->n_volumes; i-- > 0;)
		if (volume_cause(&map->volumes[i]))
			return &map->volumes[i];
	return NULL;
}

struct fsmap *fsmap_new(size_t n_volumes)
{
	AUTO_FREE struct fsmap *map = calloc(1, sizeof(*map));

	if (!map)
		return NULL;
	*map = (struct fsmap){ .root_fd = -1, .image_fd = -1, .n_volumes = n_volumes };
	map->volumes = calloc(n_volumes, sizeof(*map->volumes));
	return map->volumes ? TAKE_PTR(map) : NULL;
}

void fsmap_freep(struct fsmap **map)
{
	if (!*map)
		return;
	for (size_t i = 0; i < (*map)->n_volumes; i++) {
		ext_freep(&(*map)->volumes[i].ext);
		packed_freep(&(*map)->volumes[i].packed);
	}
	free((*map)->volumes);
	table_done(&(*map)->grafts);
	mounts_done(&(*map)->mounts);
	closep(&(*map)->image_fd);
	closep(&(*map)->root_fd);
	free(TAKE_PTR(*map));
}

void fsmap_protect(struct fsmap *map, struct protected_files *protected)
{
	map->protected = protected;
}

bool protected_files_hold(const struct protected_files *protected, struct file_id file)
{
	for (size_t i = 0; i < protected->n_files; i++)
		if (protected->files[i].device == file.device &&
		    protected->files[i].inode == file.inode)
			return true;
	return false;
}

static struct ext *find_ext(struct fsmap *map, const char *mount_point)
{
	if (map->mounts.n_items == 0)
		return map->volumes->ext;
	return fsmap_volume(map, mounts_find(&map->mounts, mount_point))->ext;
}

int fsmap_inode_address(struct fsmap *map, const char *mount_point, uint64_t inode, uint64_t *ret)
{
	struct ext *ext = find_ext(map, mount_point);

	return ext ? ext_inode_address(ext, inode, ret) : -EOPNOTSUPP;
}

struct run_relay {
	run_visitor *visit;
	void *context;
	uint64_t block_bytes;
};

static int relay_run(void *context, struct ext_run run)
{
	const struct run_relay *relay = context;

	return relay->visit(relay->context, run.logical_block * relay->block_bytes,
			    run.physical_block * relay->block_bytes,
			    run.n_blocks * relay->block_bytes);
}

int fsmap_directory_runs(struct fsmap *map, const char *mount_point, uint64_t inode,
			 run_visitor *visit, void *context)
{
	struct ext *ext = find_ext(map, mount_point);
	struct run_relay relay = { .visit = visit, .context = context };
	struct ext_visitor visitor = { .run = relay_run, .context = &relay };
	struct ext_inode directory;
	int r;

	if (!ext)
		return -EOPNOTSUPP;
	r = ext_read_inode(ext, inode, &directory);
	if (r < 0)
		return r;
	if (!S_ISDIR(directory.fields.i_mode) && !S_ISLNK(directory.fields.i_mode))
		return -ENOTDIR;
	relay.block_bytes = ext->fs->blocksize;
	return ext_walk(ext, &directory, 0, UINT64_MAX, &visitor);
}
