/* Opens a root, and the file systems in it. */
#include "fsmap/mapper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "system/ima.h"
#include "fsmap/aliases.h"

int fault_from_errno(struct fault *fault, int error)
{
	return fault_set(fault, error, "%s", strerror(-error));
}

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

/* Without the device a volume has its data mapped, and no more. */
static void open_volume(struct volume *volume, const struct mount_info *mount)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	volume->mount_point = mount->mount_point;
	memcpy(volume->identity.type, mount->type, sizeof(mount->type));
	if (!fiemap_gives_addresses(mount))
		volume->identity.flags |= FS_NO_ADDRESSES;

	/* In a container the name may stand for another device. */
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

struct fsmap *fsmap_new(const struct backend *backend, size_t n_volumes)
{
	AUTO_FREE struct fsmap *map = calloc(1, sizeof(*map));

	if (!map)
		return NULL;
	*map = (struct fsmap){
		.backend = backend, .root_fd = -1, .image.fd = -1, .n_volumes = n_volumes
	};
	map->volumes = calloc(n_volumes, sizeof(*map->volumes));
	return map->volumes ? TAKE_PTR(map) : NULL;
}

void fsmap_freep(struct fsmap **map)
{
	if (!*map)
		return;
	for (size_t i = 0; i < (*map)->n_volumes; i++)
		ext_freep(&(*map)->volumes[i].ext);
	free((*map)->volumes);
	packed_freep(&(*map)->packed);
	mounts_done(&(*map)->mounts);
	closep(&(*map)->image.fd);
	closep(&(*map)->root_fd);
	free(TAKE_PTR(*map));
}

static int open_folder(const char *folder, size_t n_volumes, struct fsmap **ret,
		       struct fault *fault)
{
	AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return fault_from_errno(fault, -errno);
	*ret = fsmap_new(&live_backend, n_volumes);
	if (!*ret)
		return fault_from_errno(fault, -ENOMEM);
	(*ret)->root_fd = TAKE_FD(fd);
	return 0;
}

int fsmap_open_tree(const char *folder, struct fsmap **ret, struct fault *fault)
{
	int r = open_folder(folder, 1, ret, fault);

	if (r < 0)
		return r;
	(*ret)->volumes->mount_point = "/";
	(*ret)->volumes->identity.flags = FS_UNBOUND | FS_NO_ADDRESSES;
	return 0;
}

int fsmap_open_root(const char *folder, struct fsmap **ret, struct fault *fault)
{
	AUTO(mounts_done) struct mounts mounts = { 0 };
	int r = mounts_load(folder, &mounts);

	if (r == -EINVAL)
		return fsmap_open_tree(folder, ret, fault);
	if (r < 0 && access(folder, F_OK) < 0)
		return fault_from_errno(fault, -errno);
	if (r < 0)
		return fault_set(fault, r, "the mount table in /proc cannot be read: %s",
				 strerror(-r));
	r = open_folder(folder, mounts.n_items, ret, fault);
	if (r < 0)
		return r;
	(*ret)->mounts = TAKE_STRUCT(mounts);
	(*ret)->opens_are_checked = ima_checks_opens(-1);
	fsmap_volume(*ret, (*ret)->mounts.items);
	return 0;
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
	int (*visit)(void *context, uint64_t offset_bytes, uint64_t physical_bytes,
		     uint64_t length_bytes);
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
			 int (*visit)(void *context, uint64_t offset_bytes, uint64_t physical_bytes,
				      uint64_t length_bytes),
			 void *context)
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
