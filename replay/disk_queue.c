#include "replay/disk_queue.h"

uint64_t disk_read_ahead_bytes(const struct machine *machine, int mount_fd)
{
	AUTO_CLOSE int sysfs_fd =
		machine_open_sysfs(machine, machine_find_device(machine, mount_fd));

	return sysfs_queue_figure(sysfs_fd, "read_ahead_kb", USUAL_READ_AHEAD_BYTES / KIB) * KIB;
}
