#include "system/disk_queue.h"

uint64_t disk_read_ahead_bytes(const struct kernel_fds *machine, int mount_fd)
{
	AUTO_CLOSE int sysfs_fd =
		block_device_open_sysfs(machine, block_device_of_mount(machine, mount_fd));

	return sysfs_queue_figure(sysfs_fd, "read_ahead_kb", USUAL_READ_AHEAD_BYTES / KIB) * KIB;
}
