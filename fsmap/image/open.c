/* Opens an image: a bare file system, or the root and /usr of a whole disk. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fsmap/disk/image_lock.h"
#include "fsmap/disk/wrappers.h"
#include "fsmap/image/assemble.h"
#include "fsmap/image/formats.h"
#include "fsmap/image/ostree_grafts.h"
#include "fsmap/image/partitions.h"

static int open_image_file(const char *path, struct fault *fault)
{
	struct stat status;
	int fd;

	if (stat(path, &status) < 0)
		return fault_from_errno(fault, -errno);
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
		return fault_set(fault, -EINVAL, "it is %s, not an image",
				 S_ISDIR(status.st_mode) ? "a folder" : "a special file");
	if (S_ISREG(status.st_mode) && status.st_size == 0)
		return fault_set(fault, -EMEDIUMTYPE, "it is empty");
	fd = open_quietly(AT_FDCWD, path, 0);
	return fd < 0 ? fault_from_errno(fault, fd) : fd;
}

/* Taken for a root, it would fit no recorded path, and --embed would put the list in /usr/usr. */
static int open_bare(struct region whole, bool is_usr, struct fsmap **ret, struct fault *fault)
{
	const struct partition bare = { .region = whole };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	int r = image_assemble(is_usr ? NULL : &bare, is_usr ? &bare : NULL, &map, fault);

	if (r < 0)
		return r;
	if (!is_usr && !image_may_have(map, "/usr") && image_look_up(map, "/lib/os-release") >= 0)
		return fault_set(fault, -EINVAL, "it holds a /usr, not a root; give --usr");
	if (is_usr && !image_may_have(map, "/usr/lib/os-release") &&
	    image_look_up(map, "/usr/usr/lib/os-release") >= 0)
		return fault_set(fault, -EINVAL, "it holds a whole root; leave out --usr");
	*ret = TAKE_PTR(map);
	return 0;
}

static int open_contents(int fd, const struct image_choice *choice, struct fsmap **ret,
			 struct fault *fault)
{
	AUTO_FREE struct partition *partitions = NULL;
	struct list_filesystem identity = { 0 };
	struct region whole = { .fd = fd };
	off_t size_bytes = lseek(fd, 0, SEEK_END);
	int n = 0;

	if (size_bytes < 0)
		return fault_from_errno(fault, -errno);
	whole.size_bytes = size_bytes;

	/* A boot loader in a file system's first sector can look like a partition table. */
	probe_identity(whole, &identity);
	if (!image_type_is_readable(identity.type)) {
		if (wrapper_refuse(whole, fault) < 0)
			return -EMEDIUMTYPE;
		n = probe_partitions(whole, &partitions);
	}
	if (n == -EUCLEAN)
		return fault_set(fault, n, "it is cut short, or its GPT is damaged");
	if (n < 0)
		return fault_from_errno(fault, n);
	if (n > 0)
		return partitions_open(partitions, n, choice, ret, fault);
	if (choice->partition)
		return fault_set(fault, -EINVAL,
				 "it has no partition table; leave out --partition");
	return open_bare(whole, choice->is_usr, ret, fault);
}

int fsmap_open_image(const struct image_choice *image, struct fsmap **ret, struct fault *fault)
{
	AUTO_CLOSE int fd = open_image_file(image->path, fault);
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	struct fault lock_fault;
	int r;

	if (fd < 0)
		return fd;
	/* The map's copy of the descriptor keeps the lock. */
	image_lock_for_reading(fd, image->path, &lock_fault);
	r = open_contents(fd, image, &map, fault) ?: image_enter_ostree(map, fault);
	if (r >= 0)
		*ret = TAKE_PTR(map);
	return r == ERROR_HALF_CHANGED ? fault_set(fault, r, "%s", lock_fault.text) : r;
}
