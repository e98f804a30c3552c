#include "system/listed_mount.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "system/binds.h"
#include "base/syscalls.h"

#define USR "/usr"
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

int listed_mount_check_identity(const struct listed_mount *target,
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
	if (!type || target->magic == OVERLAYFS_SUPER_MAGIC)
		return 0;
	if (target->magic != type->magic)
		return -ESTALE;
	if (memcmp(filesystem->uuid, no_uuid, sizeof(uuid)) == 0)
		return 0;
	if (btrfs_read_uuid(target->mount_fd, uuid))
		return memcmp(uuid, filesystem->uuid, sizeof(uuid)) == 0 ? 0 : -ESTALE;
	if (target->device_fd < 0 || !type->uuid_offset_bytes)
		return 0;
	n_read = pread(target->device_fd, uuid, sizeof(uuid), type->uuid_offset_bytes);
	if (n_read != (ssize_t)sizeof(uuid))
		return n_read < 0 ? -errno : -EIO;
	return memcmp(uuid, filesystem->uuid, sizeof(uuid)) == 0 ? 0 : -ESTALE;
}

/* The device beneath a plain folder is not the one that a list for that folder describes. */
static bool is_mount_point(int fd, const struct stat *status)
{
	struct stat parent;

	return fstatat(fd, "..", &parent, 0) == 0 &&
	       (parent.st_dev != status->st_dev || parent.st_ino == status->st_ino);
}

static bool is_bind_mount(int fd)
{
	AUTO_CLOSE int parent_fd = sys_open_resolving(fd, "..", O_PATH, RESOLVE_NO_XDEV);

	return parent_fd == -EXDEV;
}

/* By the kernel's own name for it, which needs no udev. */
static int open_device(const struct kernel_fds *machine, int sysfs_fd, dev_t device)
{
	AUTO_FREE char *uevent = NULL;
	AUTO_CLOSE int fd = -1;
	char *name;
	struct stat status;
	size_t n_bytes;
	int r = read_whole_file(sysfs_fd, "uevent", 64 * KIB, &uevent, &n_bytes);

	if (r < 0)
		return r;
	name = strstr(uevent, "DEVNAME=");
	if (!name)
		return -ENODEV;
	name += strlen("DEVNAME=");
	fd = openat(machine->dev_fd, strsep(&name, "\n"), O_RDONLY | O_CLOEXEC | O_NOATIME, 0);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISBLK(status.st_mode) || status.st_rdev != device)
		return -ENODEV;
	/* Or the read of the UUID would start a readahead. */
	sys_fadvise(fd, 0, 0, ADVICE_RANDOM);
	return TAKE_FD(fd);
}

static void describe_disk(const struct kernel_fds *machine, struct listed_mount *target,
			  dev_t own_device)
{
	dev_t device = block_device_of_mount(machine, target->mount_fd);
	AUTO_CLOSE int sysfs_fd = block_device_open_sysfs(machine, device);
	uint64_t readahead_kib, request_kib, request_bytes, page_bytes = getpagesize();

	target->disk = block_device_rotates(machine, device) ? DISK_HDD : DISK_FLASH;
	if (sysfs_fd < 0)
		return;
	readahead_kib = sysfs_queue_figure(sysfs_fd, "read_ahead_kb", 0);
	request_kib = sysfs_queue_figure(sysfs_fd, "max_sectors_kb", DEFAULT_REQUEST_BYTES / KIB);
	request_bytes = MIN(MAX(readahead_kib, request_kib) * KIB, LARGEST_REQUEST_BYTES);
	target->max_request_bytes = MAX(request_bytes & -page_bytes, page_bytes);
	/* No listed address is one on the device beneath btrfs or an overlay. */
	if (device == own_device)
		target->device_fd = open_device(machine, sysfs_fd, device);
}

int listed_mount_open(const struct kernel_fds *machine, int root_fd, const struct list *list,
		      unsigned filesystem, struct listed_mount *ret)
{
	const struct list_filesystem *listed = &list->filesystems[filesystem];
	const char *mount_point = list->strings + listed->mount_point;
	struct listed_mount target = {
		.usr_fd = -1,
		.device_fd = -1,
		.mount_point_length = filesystem == 0 ? 0 : strlen(mount_point),
		.max_request_bytes = MAX(DEFAULT_REQUEST_BYTES, (uint64_t)getpagesize()),
		.disk = DISK_HDD,
	};
	struct stat status;
	int r;

	target.mount_fd = sys_open_resolving(root_fd, mount_point, O_PATH,
					     RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
	if (target.mount_fd < 0)
		return target.mount_fd;
	target.magic = filesystem_magic(target.mount_fd);
	r = filesystem == 0 ? 0 : -ENOENT;
	if (fstat(target.mount_fd, &status) == 0 &&
	    (is_mount_point(target.mount_fd, &status) ||
	     (filesystem > 0 && is_bind_mount(target.mount_fd)))) {
		describe_disk(machine, &target, status.st_dev);
		r = error_is_shortage(target.device_fd)
			    ? target.device_fd
			    : listed_mount_check_identity(&target, listed);
	}
	if (r < 0) {
		listed_mount_close(&target);
		return r;
	}
	if (listed->flags & FS_UNBOUND)
		target.usr_fd = sys_open_resolving(target.mount_fd, USR, O_PATH,
						   RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
	*ret = target;
	return 0;
}

void listed_mount_close(struct listed_mount *target)
{
	closep(&target->mount_fd);
	closep(&target->usr_fd);
	closep(&target->device_fd);
}

static int open_listed(const struct listed_mount *target, const char *path, int flags)
{
	bool in_usr = target->usr_fd >= 0 && path_is_under(path, USR);
	size_t prefix_length = in_usr ? strlen(USR) : target->mount_point_length;

	if (strlen(path) < prefix_length)
		return -ENOENT;
	path += prefix_length;
	return binds_open(in_usr ? target->usr_fd : target->mount_fd, *path ? path : "/", flags);
}

int listed_mount_look_up(const struct listed_mount *target, const char *path, struct stat *ret)
{
	AUTO_CLOSE int fd = open_listed(target, path, O_PATH | O_NOFOLLOW);

	if (fd < 0)
		return fd;
	if (fstat(fd, ret) < 0)
		return -errno;
	return S_ISREG(ret->st_mode) ? 0 : -ENOENT;
}

int listed_mount_open_file(const struct listed_mount *target, const char *path,
			   struct stat *ret_status, bool *ret_noatime)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
	int fd, r;

	/* Merely opening a device can act on it, so look first. */
	r = listed_mount_look_up(target, path, ret_status);
	if (r < 0)
		return r;
	fd = open_listed(target, path, flags | O_NOATIME);
	*ret_noatime = fd >= 0;
	return fd == -EPERM ? open_listed(target, path, flags) : fd;
}

int listed_mount_open_folder(const struct listed_mount *target, const char *path)
{
	return open_listed(target, path, O_RDONLY | O_DIRECTORY | O_NOATIME);
}

void listed_mount_read_link(const struct listed_mount *target, const char *path)
{
	AUTO_CLOSE int fd = open_listed(target, path, O_PATH | O_NOFOLLOW);
	char first;

	if (fd >= 0 && (target->magic == SQUASHFS_MAGIC || target->magic == EROFS_SUPER_MAGIC_V1))
		(void)!readlinkat(fd, "", &first, sizeof(first));
}
