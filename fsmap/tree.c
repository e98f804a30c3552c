/* Opens a folder as a source tree, whatever is mounted on it. */
#include "fsmap/mapper.h"

#include <errno.h>
#include <fcntl.h>

int fsmap_open_tree(const char *folder, struct fsmap **ret, struct fault *fault)
{
	AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct fsmap *map;

	if (fd < 0)
		return fault_from_errno(fault, -errno);
	map = fsmap_new(&live_backend, 1);
	if (!map)
		return fault_from_errno(fault, -ENOMEM);
	map->root_fd = TAKE_FD(fd);
	map->volumes->mount_point = "/";
	map->volumes->identity.flags = FS_UNBOUND | FS_NO_ADDRESSES;
	*ret = map;
	return 0;
}
