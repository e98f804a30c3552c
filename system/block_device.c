/* Follows a mount to its block devices, through btrfs, overlays and stacked devices. */
#include "system/block_device.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "system/kernel_files.h"

#define MAX_MOUNT_TABLE_BYTES (16 * MIB)

static int open_folder(int dir_fd, const char *path)
{
	return openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
}

struct kernel_fds kernel_fds_open(void)
{
	return (struct kernel_fds){ open_folder(AT_FDCWD, "/sys"), open_folder(AT_FDCWD, "/dev"),
				    open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC) };
}

void kernel_fds_close(struct kernel_fds *fds)
{
	closep(&fds->sys_fd);
	closep(&fds->dev_fd);
	closep(&fds->mounts_fd);
}

uint32_t filesystem_magic(int fd)
{
	struct statfs filesystem;

	return fstatfs(fd, &filesystem) == 0 ? (uint32_t)filesystem.f_type : 0;
}

bool btrfs_read_uuid(int fd, uint8_t uuid[FS_UUID_BYTES])
{
	AUTO_CLOSE int open_fd =
		filesystem_magic(fd) == BTRFS_SUPER_MAGIC ? open_folder(fd, ".") : -1;
	struct btrfs_ioctl_fs_info_args info = { 0 };

	if (open_fd < 0 || ioctl(open_fd, BTRFS_IOC_FS_INFO, &info) < 0)
		return false;
	memcpy(uuid, info.fsid, FS_UUID_BYTES);
	return true;
}

/* Opens the next of a folder's links to devices. Negative at the end. */
static int open_next_device(DIR *folder)
{
	for (struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			return open_folder(dirfd(folder), entry->d_name);
	return -1;
}

static dev_t device_in(int dir_fd, const char *path, unsigned index)
{
	AUTO(closedirp) DIR *folder = open_listing(dir_fd, path);
	AUTO_CLOSE int fd = open_next_device(folder);
	char numbers[32], *minor_text;
	unsigned major_number;

	for (; fd >= 0 && index > 0; index--) {
		close(fd);
		fd = open_next_device(folder);
	}
	if (fd < 0 || read_line_file(fd, "dev", numbers, sizeof(numbers)) < 0)
		return 0;
	major_number = strtoul(numbers, &minor_text, 10);
	return makedev(major_number, strtoul(minor_text + 1, NULL, 10));
}

dev_t sysfs_lower_device(int sysfs_fd, unsigned index)
{
	return device_in(sysfs_fd, "slaves", index);
}

static dev_t find_btrfs_device(const struct kernel_fds *fds, const uint8_t *uuid)
{
	char path[64], text[UUID_TEXT_BYTES];

	snprintf(path, sizeof(path), "fs/btrfs/%s/devices", format_uuid(text, uuid));
	return device_in(fds->sys_fd, path, 0);
}

static struct text find_mount_options(char *table, dev_t device)
{
	char number[32], *line;

	snprintf(number, sizeof(number), " 0:%u /", (unsigned)minor(device));
	line = strstr(table, number);
	return text_of(line ? strrchr(strsep(&line, "\n"), ' ') + 1 : "");
}

int overlay_open_layer(const struct kernel_fds *fds, int overlay_fd, enum layer_kind kind)
{
	struct overlay_reader reader = { 0 };
	AUTO_FREE char *table = NULL;
	struct overlay_layer layer;
	struct stat status;
	size_t n_bytes;

	if (fstat(overlay_fd, &status) < 0 || lseek(fds->mounts_fd, 0, SEEK_SET) < 0 ||
	    read_whole_fd(fds->mounts_fd, MAX_MOUNT_TABLE_BYTES, &table, &n_bytes) < 0)
		return -ENOENT;
	reader.options = find_mount_options(table, status.st_dev);
	while (overlay_next_layer(&reader, &layer)) {
		AUTO_CLOSE int fd =
			layer.kind == kind ? open(layer.folder, O_PATH | O_CLOEXEC) : -1;

		/* The overlay may have been moved onto its own layer. */
		if (fd >= 0 && filesystem_magic(fd) != OVERLAYFS_SUPER_MAGIC)
			return TAKE_FD(fd);
	}
	return -ENOENT;
}

static dev_t find_layer_device(const struct kernel_fds *fds, int overlay_fd, enum layer_kind kind)
{
	AUTO_CLOSE int fd = overlay_open_layer(fds, overlay_fd, kind);

	return block_device_of_mount(fds, fd);
}

dev_t block_device_of_mount(const struct kernel_fds *fds, int mount_fd)
{
	uint8_t uuid[FS_UUID_BYTES];
	struct stat status;

	if (fstat(mount_fd, &status) < 0)
		return 0;
	if (major(status.st_dev) != 0)
		return status.st_dev;
	if (filesystem_magic(mount_fd) == OVERLAYFS_SUPER_MAGIC)
		return find_layer_device(fds, mount_fd, LAYER_DATA)
			       ?: find_layer_device(fds, mount_fd, LAYER_LOWER);
	return btrfs_read_uuid(mount_fd, uuid) ? find_btrfs_device(fds, uuid) : 0;
}

int block_device_open_sysfs(const struct kernel_fds *fds, dev_t device)
{
	char path[64];

	snprintf(path, sizeof(path), "dev/block/%u:%u", (unsigned)major(device),
		 (unsigned)minor(device));
	return open_folder(fds->sys_fd, path);
}

/* A partition has no queue/ folder, so its disk's is tried second. */
uint64_t sysfs_queue_figure(int sysfs_fd, const char *name, uint64_t if_unknown)
{
	char path[64];
	uint64_t figure = if_unknown;

	snprintf(path, sizeof(path), "../queue/%s", name);
	if (read_number_file(sysfs_fd, path + strlen("../"), &figure) < 0)
		read_number_file(sysfs_fd, path, &figure);
	return figure;
}

uint64_t disk_read_ahead_bytes(const struct kernel_fds *fds, int mount_fd)
{
	AUTO_CLOSE int sysfs_fd =
		block_device_open_sysfs(fds, block_device_of_mount(fds, mount_fd));

	return sysfs_queue_figure(sysfs_fd, "read_ahead_kb", USUAL_READ_AHEAD_BYTES / KIB) * KIB;
}

/* A stacked device's own flag is a default, or was copied before udev corrected it: ignore it. */
static bool rotates(int sysfs_fd, unsigned depth)
{
	bool is_partition = faccessat(sysfs_fd, "partition", F_OK, 0) == 0, is_stacked = false;
	AUTO(closedirp) DIR *lower = open_listing(sysfs_fd, is_partition ? "../slaves" : "slaves");

	for (; depth < MAX_STACKED_DEVICES; is_stacked = true) {
		AUTO_CLOSE int fd = open_next_device(lower);

		if (fd < 0)
			break;
		if (rotates(fd, depth + 1))
			return true;
	}
	return !is_stacked && sysfs_queue_figure(sysfs_fd, "rotational", 1);
}

static bool any_fixed_disk_rotates(const struct kernel_fds *fds)
{
	AUTO(closedirp) DIR *disks = open_listing(fds->sys_fd, "block");
	bool has_flash = false;

	for (;;) {
		AUTO_CLOSE int fd = open_next_device(disks);
		uint64_t removable = 0;

		if (fd < 0)
			return !has_flash;
		read_number_file(fd, "removable", &removable);
		if (removable || faccessat(fd, "device", F_OK, 0) < 0)
			continue;
		if (rotates(fd, 0))
			return true;
		has_flash = true;
	}
}

bool block_device_rotates(const struct kernel_fds *fds, dev_t device)
{
	AUTO_CLOSE int sysfs_fd = block_device_open_sysfs(fds, device);

	return sysfs_fd < 0 ? any_fixed_disk_rotates(fds) : rotates(sysfs_fd, 0);
}
