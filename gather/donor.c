/* Allocates the donor in few runs. No call chooses a place, so it tries several times. */
#include "gather/donor.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "gather/placement.h"

#define MAX_TRIES 4
/* Left free for tree blocks, and for the boot that follows. */
#define SPARE_BYTES (16 * MIB)
/* With shorter runs than this on average, seeks would take over a third of the reading. */
#define USEFUL_RUN_BYTES (2 * MIB)

bool donor_has_room(int mount_fd, uint64_t n_bytes)
{
	struct statfs filesystem;

	return fstatfs(mount_fd, &filesystem) == 0 &&
	       (uint64_t)filesystem.f_bavail * filesystem.f_bsize >= n_bytes + SPARE_BYTES;
}

/* With no room for extents, FIEMAP only counts them. */
static int count_runs(int fd, uint64_t *ret)
{
	struct fiemap map = { .fm_length = FIEMAP_MAX_OFFSET };

	if (ioctl(fd, FS_IOC_FIEMAP, &map) < 0)
		return -errno;
	*ret = map.fm_mapped_extents;
	return 0;
}

static int allocate(int mount_fd, uint64_t n_bytes, uint64_t *ret_n_runs)
{
	AUTO_CLOSE int fd = -1;

	if (!donor_has_room(mount_fd, n_bytes))
		return -ENOSPC;
	fd = openat(mount_fd, ".", O_TMPFILE | O_RDWR | O_DIRECT | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	return sys_fallocate(fd, n_bytes) ?: count_runs(fd, ret_n_runs) ?: TAKE_FD(fd);
}

int donor_make(int mount_fd, uint64_t n_bytes)
{
	uint64_t n_runs[MAX_TRIES] = { 0 };
	size_t n_tries = 0, best = 0;
	int fds[MAX_TRIES], r;

	/* Each try stays open, so that the next one gets other blocks. */
	do {
		r = allocate(mount_fd, n_bytes, &n_runs[n_tries]);
		if (r < 0)
			break;
		if (n_runs[n_tries] < n_runs[best])
			best = n_tries;
		fds[n_tries++] = r;
	} while (n_tries < MAX_TRIES && !placement_has_few_runs(n_runs[best], n_bytes));

	if (n_tries > 0)
		r = n_runs[best] > 2 + n_bytes / USEFUL_RUN_BYTES ? -EXFULL : TAKE_FD(fds[best]);
	for (size_t i = 0; i < n_tries; i++)
		closep(&fds[i]);
	return r;
}
