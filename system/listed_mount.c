/* Checks that a list's file system is the one mounted, and opens the listed paths on it. */
#include "system/listed_mount.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <unistd.h>

#include "base/key_value.h"
#include "base/syscalls.h"
#include "system/deployment.h"
#include "system/in_root.h"

#define USR "/usr"
#define VAR "/var"
#define DEFAULT_REQUEST_BYTES (128 * KIB)
#define LARGEST_REQUEST_BYTES (4 * MIB)

/* libblkid is not in the initramfs, and before Linux 6.9 no call gives a mount's UUID. */
static const struct known_type {
	const char *prefix;
	uint32_t magic;
	uint32_t uuid_offset_bytes; /* 0 if it has none, or no single device */
} known_types[] = {
	{ "ext", EXT4_SUPER_MAGIC, 1024 + 104 },  { "xfs", XFS_SUPER_MAGIC, 32 },
	{ "f2fs", F2FS_SUPER_MAGIC, 1024 + 108 }, { "erofs", EROFS_SUPER_MAGIC_V1, 1024 + 48 },
	{ "btrfs", BTRFS_SUPER_MAGIC, 0 },	  { "squashfs", SQUASHFS_MAGIC, 0 },
};

int listed_mount_check_identity(const struct listed_mount *mount,
				const struct list_filesystem *filesystem)
{
	static const uint8_t no_uuid[FS_UUID_BYTES];
	const struct known_type *type = NULL;
	uint8_t uuid[FS_UUID_BYTES];
	ssize_t n_read;

	for (size_t i = 0; i < N_ELEMENTS(known_types); i++)
		if (strncmp(filesystem->type, known_types[i].prefix,
			    strlen(known_types[i].prefix)) == 0)
			type = &known_types[i];
	/* A list for an image also serves an overlay on it, by its paths and its order. */
	if (!type || mount->magic == OVERLAYFS_SUPER_MAGIC)
		return 0;
	if (mount->magic != type->magic)
		return -ESTALE;
	if (memcmp(filesystem->uuid, no_uuid, sizeof(uuid)) == 0)
		return 0;
	if (btrfs_read_uuid(mount->mount_fd, uuid))
		return memcmp(uuid, filesystem->uuid, sizeof(uuid)) == 0 ? 0 : -ESTALE;
	if (mount->device_fd < 0 || !type->uuid_offset_bytes)
		return 0;
	n_read = pread(mount->device_fd, uuid, sizeof(uuid), type->uuid_offset_bytes);
	if (n_read != (ssize_t)sizeof(uuid))
		return n_read < 0 ? -errno : -EIO;
	return memcmp(uuid, filesystem->uuid, sizeof(uuid)) == 0 ? 0 : -ESTALE;
}

/* Only a mount point is matched to a device: a plain folder's device is not the listed one. */
static bool is_mount_point(int fd, const struct stat *status)
{
	struct stat parent;

	return fstatat(fd, "..", &parent, 0) == 0 &&
	       (parent.st_dev != status->st_dev || parent.st_ino == status->st_ino);
}

/* Opens the device by the kernel's name for it, which needs no udev. */
static int open_device(const struct kernel_fds *fds, int sysfs_fd, dev_t device)
{
	AUTO_FREE char *uevent = NULL;
	AUTO_CLOSE int fd = -1;
	struct text name;
	struct stat status;
	size_t n_bytes;
	int r = read_whole_file(sysfs_fd, "uevent", 64 * KIB, &uevent, &n_bytes);

	if (r < 0)
		return r;
	name = key_value_find(uevent, "DEVNAME");
	if (text_bytes(name) == 0)
		return -ENODEV;
	uevent[name.end - uevent] = '\0';
	fd = openat(fds->dev_fd, name.at, O_RDONLY | O_CLOEXEC | O_NOATIME, 0);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISBLK(status.st_mode) || status.st_rdev != device)
		return -ENODEV;
	/* Keep the read of the UUID from starting a readahead. */
	sys_fadvise(fd, 0, 0, ADVICE_RANDOM);
	return TAKE_FD(fd);
}

static void describe_disk(const struct kernel_fds *fds, struct listed_mount *mount,
			  dev_t own_device)
{
	dev_t device = block_device_of_mount(fds, mount->mount_fd);
	AUTO_CLOSE int sysfs_fd = block_device_open_sysfs(fds, device);
	uint64_t readahead_kib, request_kib, request_bytes, page_bytes = getpagesize();

	mount->disk = block_device_rotates(fds, device) ? DISK_HDD : DISK_FLASH;
	if (sysfs_fd < 0)
		return;
	readahead_kib = sysfs_queue_figure(sysfs_fd, "read_ahead_kb", 0);
	request_kib = sysfs_queue_figure(sysfs_fd, "max_sectors_kb", DEFAULT_REQUEST_BYTES / KIB);
	request_bytes = MIN(MAX(readahead_kib, request_kib) * KIB, LARGEST_REQUEST_BYTES);
	mount->max_request_bytes = MAX(request_bytes & -page_bytes, page_bytes);
	/* On btrfs or an overlay, a list's addresses are not offsets on the device. */
	if (device == own_device)
		mount->device_fd = open_device(fds, sysfs_fd, device);
}

int listed_mount_open(const struct kernel_fds *fds, int root_fd, const struct list *list,
		      unsigned filesystem, struct listed_mount *ret)
{
	const struct list_filesystem *listed = &list->filesystems[filesystem];
	const char *mount_point = list->strings + listed->mount_point;
	struct listed_mount mount = {
		.usr_fd = -1,
		.var_fd = -1,
		.device_fd = -1,
		.mount_point_length = filesystem == 0 ? 0 : strlen(mount_point),
		.max_request_bytes = MAX(DEFAULT_REQUEST_BYTES, (uint64_t)getpagesize()),
		.disk = DISK_HDD,
	};
	struct deployment deployment;
	struct stat status;
	int r;

	mount.mount_fd = in_root_open_no_links(root_fd, mount_point, O_PATH);
	if (mount.mount_fd < 0)
		return mount.mount_fd;
	mount.magic = filesystem_magic(mount.mount_fd);
	r = filesystem == 0 ? 0 : -ENOENT;
	if (fstat(mount.mount_fd, &status) == 0 &&
	    (is_mount_point(mount.mount_fd, &status) ||
	     (filesystem > 0 && crosses_mount(mount.mount_fd, "..")))) {
		describe_disk(fds, &mount, status.st_dev);
		r = error_is_shortage(mount.device_fd)
			    ? mount.device_fd
			    : listed_mount_check_identity(&mount, listed);
	}
	if (r < 0) {
		listed_mount_close(&mount);
		return r;
	}
	if (filesystem == 0 && (listed->flags & FS_UNBOUND))
		mount.usr_fd = in_root_open_no_links(mount.mount_fd, USR, O_PATH);
	if (filesystem == 0 && deployment_identify(root_fd, &deployment))
		mount.var_fd = in_root_open(root_fd, deployment.var, O_PATH);
	*ret = mount;
	return 0;
}

int listed_mount_open_root(const struct kernel_fds *fds, int root_fd, const struct list *list,
			   enum replay_mode mode, struct listed_mount *ret, struct fault *fault)
{
	int r = listed_mount_open(fds, root_fd, list, 0, ret);

	if (r == -ESTALE)
		return fault_set(fault, r, "it was made for another file system");
	if (r < 0)
		return fault_set(fault, r, "cannot read the root: %s", strerror(-r));
	if (mode == MODE_DEVICE && ret->device_fd < 0 &&
	    !(list->filesystems[0].flags & FS_NO_ADDRESSES))
		return fault_set(fault, -EACCES,
				 "device mode needs to read the root's block device");
	return 0;
}

void listed_mount_close(struct listed_mount *mount)
{
	closep(&mount->mount_fd);
	closep(&mount->usr_fd);
	closep(&mount->var_fd);
	closep(&mount->device_fd);
}

static int open_listed(const struct listed_mount *mount, const char *path, int flags)
{
	size_t prefix_length = mount->mount_point_length;
	int fd = mount->mount_fd;

	if (mount->usr_fd >= 0 && path_is_under(path, USR)) {
		fd = mount->usr_fd;
		prefix_length = strlen(USR);
	} else if (mount->var_fd >= 0 && path_is_under(path, VAR)) {
		fd = mount->var_fd;
		prefix_length = strlen(VAR);
	}
	if (strlen(path) < prefix_length)
		return -ENOENT;
	path += prefix_length;
	return in_root_open_on_device(fd, *path ? path : "/", flags);
}

int listed_mount_look_up(const struct listed_mount *mount, const char *path, struct stat *ret)
{
	AUTO_CLOSE int fd = open_listed(mount, path, O_PATH | O_NOFOLLOW);

	if (fd < 0)
		return fd;
	if (fstat(fd, ret) < 0)
		return -errno;
	return S_ISREG(ret->st_mode) ? 0 : -ENOENT;
}

int listed_mount_open_file(const struct listed_mount *mount, const char *path,
			   struct stat *ret_status, bool *ret_noatime)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
	int fd, r;

	/* Opening a device node can have side effects, so check the type first. */
	r = listed_mount_look_up(mount, path, ret_status);
	if (r < 0)
		return r;
	fd = open_listed(mount, path, flags | O_NOATIME);
	*ret_noatime = fd >= 0;
	return fd == -EPERM ? open_listed(mount, path, flags) : fd;
}

int listed_mount_open_for_move(const struct listed_mount *mount, const char *path)
{
	return open_listed(mount, path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_NOATIME);
}

int listed_mount_open_folder(const struct listed_mount *mount, const char *path)
{
	return open_listed(mount, path, O_RDONLY | O_DIRECTORY | O_NOATIME);
}

void listed_mount_read_link(const struct listed_mount *mount, const char *path)
{
	AUTO_CLOSE int fd = open_listed(mount, path, O_PATH | O_NOFOLLOW);
	char first;

	if (fd >= 0 && (mount->magic == SQUASHFS_MAGIC || mount->magic == EROFS_SUPER_MAGIC_V1))
		(void)!readlinkat(fd, "", &first, sizeof(first));
}
