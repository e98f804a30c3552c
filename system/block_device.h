/* Finds the block device beneath a mount, and its properties in sysfs. */
#pragma once

#include <sys/types.h>

#include "blocklist/list.h"
#include "system/overlay.h"

#define MAX_STACKED_DEVICES 16

/* The kernel's default, which recent kernels raise to megabytes for a rotating disk. */
#define USUAL_READ_AHEAD_BYTES (128 * KIB)

/* /sys, /dev and the mount table, held open because their paths move at the root switch. */
struct kernel_fds {
	int sys_fd, dev_fd;
	int mounts_fd; /* polls as POLLPRI when something is mounted */
};

struct kernel_fds kernel_fds_open(void);
void kernel_fds_close(struct kernel_fds *fds);

/* The magic number of the file system that a descriptor is on, or 0. */
uint32_t filesystem_magic(int fd);

/* False unless the descriptor is on btrfs. */
bool btrfs_read_uuid(int fd, uint8_t uuid[FS_UUID_BYTES]);

/* Opens the first of an overlay's layers of that kind that can still be reached. */
int overlay_open_layer(const struct kernel_fds *fds, int overlay_fd, enum layer_kind kind);

/* The block device that a mount reads from, also beneath btrfs or an overlay. 0 if unknown. */
dev_t block_device_of_mount(const struct kernel_fds *fds, int mount_fd);

/* Opens a device's folder in sysfs. */
int block_device_open_sysfs(const struct kernel_fds *fds, dev_t device);

/* Whether a disk beneath the device rotates; if it is unknown, whether any fixed disk does. */
bool block_device_rotates(const struct kernel_fds *fds, dev_t device);

/* The read-ahead size of the disk beneath a mount. */
uint64_t disk_read_ahead_bytes(const struct kernel_fds *fds, int mount_fd);

/* Reads a number from the device's queue/ folder in sysfs. */
uint64_t sysfs_queue_figure(int sysfs_fd, const char *name, uint64_t if_unknown);

/* One of the devices that a stacked device is built on, or 0 if index is past the last. */
dev_t sysfs_lower_device(int sysfs_fd, unsigned index);
