/* The backend for a live root or a source tree, which looks files up through the kernel. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/range.h"
#include "fsmap/extents.h"
#include "fsmap/future_mounts.h"
#include "system/deployment.h"
#include "system/ima.h"

#define EXTENTS_PER_CALL 128

/* An extent with any of these flags has no address at which its plain bytes lie. */
#define NO_ADDRESS_FLAGS                                                                           \
	(FIEMAP_EXTENT_UNKNOWN | FIEMAP_EXTENT_DELALLOC | FIEMAP_EXTENT_ENCODED |                  \
	 FIEMAP_EXTENT_NOT_ALIGNED | FIEMAP_EXTENT_DATA_TAIL | FIEMAP_EXTENT_DATA_INLINE)

static const char *find_future_mount(const struct fsmap *map, const struct node *node)
{
	return map->is_deployment && node->parent ? future_mounts_find(&map->mounts, node->path)
						  : NULL;
}

/*
 * Returns a descriptor that the build owns. Each name is opened on its own, so that a symlink made
 * after the lookup cannot lead out of the root. O_PATH without O_DIRECTORY triggers no automount.
 */
static int open_directory(struct build *build, const struct node *node)
{
	const char *mounted = find_future_mount(build->map, node);
	int parent_fd, fd;

	if (!node->parent)
		return build->map->root_fd;
	if (node == build->open_directory)
		return build->directory_fd;
	parent_fd = open_directory(build, node->parent);
	if (parent_fd < 0)
		return parent_fd;
	fd = openat(parent_fd, mounted ?: node->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	closep(&build->directory_fd);
	build->directory_fd = fd;
	build->open_directory = node;
	return fd;
}

/* Uses only the mount table, since even a stat can hang on a network mount. */
static int find_volume(struct fsmap *map, const struct node *node, struct volume **ret,
		       bool *ret_is_mount_point)
{
	char direct[MAX_PATH_BYTES + 1];
	const struct mount_info *mount;

	if (map->mounts.n_items == 0) {
		*ret = map->volumes;
		*ret_is_mount_point = !node->parent || find_future_mount(map, node);
		return 0;
	}
	mount = mounts_find(&map->mounts, node->path);
	if (!mounts_is_for_boot(&map->mounts, mount))
		return ERROR_NOT_LOCAL;
	*ret_is_mount_point = strcmp(mount->mount_point, node->path) == 0;
	if (alias_find_direct(&map->mounts, node->path, direct))
		mount = mounts_find(&map->mounts, direct);
	/* A replay reaches all of a sysroot from the start, so it can read it in one sweep. */
	if (map->mounts.is_ostree && mounts_are_siblings(mount, map->mounts.items))
		mount = map->mounts.items;
	*ret = fsmap_volume(map, mount);
	return 0;
}

static int live_look_up(struct build *build, const struct node *node, struct file_status *ret)
{
	int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
	struct volume *volume;
	bool is_mount_point;
	struct statx status;
	int dir_fd, r;

	r = find_volume(build->map, node, &volume, &is_mount_point);
	if (r < 0)
		return r;
	dir_fd = open_directory(build, node->parent ?: node);
	if (dir_fd < 0)
		return dir_fd;
	if (statx(dir_fd, find_future_mount(build->map, node) ?: node->name, flags,
		  STATX_BASIC_STATS, &status) < 0)
		return -errno;
	/* Skip a mount inside a source tree, or one made after the mount table was read. */
	if (!is_mount_point && !build->map->enters_all_mounts &&
	    (status.stx_attributes & (STATX_ATTR_MOUNT_ROOT | STATX_ATTR_AUTOMOUNT)))
		return ERROR_NOT_LOCAL;

	/* Replay opens a file system by its mount folder, and a bind-mounted file has none. */
	if (is_mount_point && !S_ISDIR(status.stx_mode) && node->parent &&
	    strcmp(volume->mount_point, node->path) == 0 &&
	    node->parent->file->status.device ==
		    makedev(status.stx_dev_major, status.stx_dev_minor))
		volume = node->parent->file->status.volume;

	*ret = (struct file_status){
		.volume = volume,
		.device = makedev(status.stx_dev_major, status.stx_dev_minor),
		.inode = status.stx_ino,
		.size_bytes = MIN(status.stx_size, MAX_OFFSET),
		.mtime = { status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec },
		.mode = status.stx_mode,
	};
	return 0;
}

/*
 * Avoids readlink(), which changes the link's atime. Works only for a target stored in the inode,
 * since the device's cache may hold an old copy of a longer one.
 */
static bool read_link_from_device(const struct file_status *status, char **ret)
{
	struct ext *ext = status->volume->ext;
	struct ext_inode inode;

	return ext && ext_read_inode(ext, status->inode, &inode) >= 0 &&
	       ext2fs_is_fast_symlink(&inode.fields) &&
	       ext_inode_size_bytes(&inode) == status->size_bytes &&
	       ext_read_link(ext, &inode, ret) >= 0;
}

static int live_read_link(struct build *build, const struct node *node, char **ret)
{
	char target[MAX_PATH_BYTES + 1];
	ssize_t n_bytes;
	int dir_fd;

	if (read_link_from_device(&node->file->status, ret))
		return 0;
	dir_fd = open_directory(build, node->parent);
	if (dir_fd < 0)
		return dir_fd;
	n_bytes = readlinkat(dir_fd, node->name, target, sizeof(target));
	if (n_bytes < 0)
		return -errno;
	if ((size_t)n_bytes == sizeof(target))
		return -ENAMETOOLONG;
	*ret = strndup(target, n_bytes);
	return *ret ? 0 : -ENOMEM;
}

static int live_open_file(struct build *build, const struct node *node)
{
	int dir_fd = open_directory(build, node->parent);
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (dir_fd < 0)
		return dir_fd;
	fd = open_quietly(dir_fd, find_future_mount(build->map, node) ?: node->name, O_NOFOLLOW);
	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode) || status.st_ino != node->file->status.inode)
		return -ESTALE;
	return TAKE_FD(fd);
}

/* Returns a descriptor that the build owns. */
static int open_regular_file(struct build *build, const struct node *node)
{
	long generation = 0; /* the ioctl is declared with a long, and writes an int */
	int fd;

	if (node == build->open_file)
		return build->file_fd;
	fd = live_open_file(build, node);
	if (fd < 0)
		return fd;
	if (ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
		memcpy(&build->list.files[node->file->index].generation, &generation,
		       sizeof(uint32_t));

	closep(&build->file_fd);
	build->file_fd = fd;
	build->open_file = node;
	return build->file_fd;
}

union extent_map {
	struct fiemap header;
	char room[sizeof(struct fiemap) + EXTENTS_PER_CALL * sizeof(struct fiemap_extent)];
};

static bool has_addresses(const struct file *file)
{
	return !(file->status.volume->identity.flags & FS_NO_ADDRESSES);
}

static int ask_for_extents(int fd, uint64_t start, uint64_t end, uint32_t flags, struct fiemap *ret)
{
	*ret = (struct fiemap){
		.fm_start = start,
		.fm_length = end - start,
		.fm_flags = flags,
		.fm_extent_count = EXTENTS_PER_CALL,
	};
	return ioctl(fd, FS_IOC_FIEMAP, ret) < 0 ? -errno : 0;
}

/*
 * Writeback waits for the disk, so it is forced only where FIEMAP needs it: delayed allocation has
 * no address yet, and an unwritten extent may be empty or still being written.
 */
static bool needs_writeback(const struct file *file, const struct fiemap *map)
{
	uint32_t flags =
		FIEMAP_EXTENT_UNWRITTEN | (has_addresses(file) ? FIEMAP_EXTENT_DELALLOC : 0);

	for (uint32_t i = 0; i < map->fm_mapped_extents; i++)
		if (map->fm_extents[i].fe_flags & flags)
			return true;
	return false;
}

static int add_extent(struct build *build, const struct file *file, struct use_range range,
		      const struct fiemap_extent *extent)
{
	bool has_address = has_addresses(file) && extent->fe_physical != 0 &&
			   !(extent->fe_flags & NO_ADDRESS_FLAGS);
	uint64_t length_bytes = extent->fe_length;

	if (extent->fe_flags & FIEMAP_EXTENT_UNWRITTEN)
		return 0;
	if (extent->fe_flags & FIEMAP_EXTENT_DATA_INLINE) {
		/* Inline data is read with the inode, except on btrfs and erofs. */
		if (has_addresses(file))
			return 0;
		length_bytes = round_up(length_bytes, PAGE_BYTES);
	}
	return build_add_data(build, file, range, extent->fe_logical,
			      has_address ? extent->fe_physical : NO_ADDRESS, length_bytes);
}

static int live_map_data(struct build *build, const struct node *node, struct use_range range)
{
	uint64_t at = range.offset_bytes, end = at + range.length_bytes;
	const struct file *file = node->file;
	union extent_map buffer = { .room = { 0 } };
	struct fiemap *map = &buffer.header;
	int fd = open_regular_file(build, node);

	if (fd < 0)
		return fd;

	while (at < end) {
		const struct fiemap_extent *last;
		int r = ask_for_extents(fd, at, end, 0, map);

		if (r >= 0 && needs_writeback(file, map))
			r = ask_for_extents(fd, at, end, FIEMAP_FLAG_SYNC, map);
		if (r < 0)
			return build_add_data(build, file, range, at, NO_ADDRESS, end - at);

		for (uint32_t i = 0; r >= 0 && i < map->fm_mapped_extents; i++)
			r = add_extent(build, file, range, &map->fm_extents[i]);
		if (r < 0 || map->fm_mapped_extents < EXTENTS_PER_CALL)
			return r;
		last = &map->fm_extents[EXTENTS_PER_CALL - 1];
		at = MAX(at + 1, last->fe_logical + last->fe_length);
	}
	return 0;
}

static int live_list_names(struct build *build, const struct node *folder, struct table *names)
{
	int fd = open_directory(build, folder), r = 0;
	DIR *stream;

	if (fd >= 0)
		fd = open_quietly(fd, ".", O_DIRECTORY);
	if (fd < 0)
		return fd;
	stream = fdopendir(fd);
	if (!stream) {
		close(fd);
		return -ENOMEM;
	}
	for (struct dirent *entry; r >= 0 && (entry = readdir(stream));)
		r = table_add_key(names, entry->d_name, strlen(entry->d_name));
	closedir(stream);
	return r;
}

static int live_read_data(const struct fsmap *map, const struct file *file, int fd,
			  uint64_t offset_bytes, char *buffer, size_t n_bytes)
{
	int r = region_read((struct region){ fd, 0, MAX_OFFSET }, offset_bytes, buffer, n_bytes);

	(void)map, (void)file;
	return r == -ERANGE ? -ENODATA : r;
}

static const struct backend live_backend = { live_look_up,    live_read_link, live_map_data,
					     live_list_names, live_open_file, live_read_data };

static bool is_deployments_folder(const char *folder)
{
	AUTO_CLOSE int fd = open(folder, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int sysroot_fd = deployment_open_sysroot_above(fd);

	return sysroot_fd >= 0;
}

/* Returns NULL with errno set. */
static struct fsmap *open_folder(const char *folder, size_t n_volumes)
{
	AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct fsmap *map = fd < 0 ? NULL : fsmap_new(n_volumes);

	if (map) {
		map->is_deployment = is_deployments_folder(folder);
		map->backend = &live_backend;
		map->root_fd = TAKE_FD(fd);
	}
	return map;
}

int fsmap_open_tree(const char *folder, struct fsmap **ret, struct fault *fault)
{
	*ret = open_folder(folder, 1);
	if (!*ret)
		return fault_from_errno(fault, -errno);
	(*ret)->volumes->mount_point = "/";
	(*ret)->volumes->identity.flags = FS_UNBOUND | FS_NO_ADDRESSES;
	return 0;
}

int fsmap_open_root(const char *folder, struct fsmap **ret, struct fault *fault)
{
	AUTO(mounts_done) struct mounts mounts = { 0 };
	bool are_known = true;
	int r = is_deployments_folder(folder) ? future_mounts_load(folder, &mounts, &are_known)
					      : mounts_load(folder, &mounts);

	if (r == -EINVAL)
		return fsmap_open_tree(folder, ret, fault);
	if (r < 0 && access(folder, F_OK) < 0)
		return fault_from_errno(fault, -errno);
	if (r < 0)
		return fault_set(fault, r, "the mount table in /proc cannot be read: %s",
				 strerror(-r));
	*ret = open_folder(folder, mounts.n_items);
	if (!*ret)
		return fault_from_errno(fault, -errno);
	(*ret)->mounts = TAKE_STRUCT(mounts);
	(*ret)->ima_checks_opens = ima_checks_opens(-1);
	/* The table's own text may be freed now. */
	fsmap_volume(*ret, (*ret)->mounts.items)->mount_point = "/";
	if (!are_known)
		mounts_done(&(*ret)->mounts);
	return 0;
}
