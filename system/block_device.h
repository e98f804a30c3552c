/* What the kernel says of mounts and disks, by descriptors that outlive the root switch. */
#pragma once

#include <sys/types.h>

#include "blocklist/list.h"
#include "system/overlay.h"

struct kernel_fds {
	int sys_fd, dev_fd;
	int mounts_fd; /* polls as POLLPRI when something is mounted */
};

struct kernel_fds kernel_fds_open(void);
void kernel_fds_close(struct kernel_fds *machine);

/* The magic number of the file system that a descriptor is on, or 0. */
uint32_t filesystem_magic(int fd);

/* False unless the descriptor is on btrfs. */
bool btrfs_read_uuid(int fd, uint8_t uuid[FS_UUID_BYTES]);

/* Opens the first of an overlay's layers of that kind that is in reach. */
int overlay_open_layer(const struct kernel_fds *machine, int overlay_fd, enum layer_kind kind);

/* The block device that a mount reads from, also beneath btrfs or an overlay. 0 if unknown. */
dev_t block_device_of_mount(const struct kernel_fds *machine, int mount_fd);

/* Opens a device's folder in sysfs. */
int block_device_open_sysfs(const struct kernel_fds *machine, dev_t device);

/* Whether a disk beneath the device rotates. Of an unknown one, whether any fixed disk does. */
bool block_device_rotates(const struct kernel_fds *machine, dev_t device);

/* A figure of the device's request queue. */
uint64_t sysfs_queue_figure(int sysfs_fd, const char *name, uint64_t if_unknown);

/* The devices that this one is built on, counted from 0, and then 0. */
dev_t sysfs_lower_device(int sysfs_fd, unsigned index);
