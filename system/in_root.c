/* Opens paths inside a root folder, with openat2(). */
#include "system/in_root.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "base/syscalls.h"

int in_root_open(int root_fd, const char *path, int flags)
{
	return sys_open_resolving(root_fd, path, flags, RESOLVE_IN_ROOT);
}

int in_root_open_no_links(int root_fd, const char *path, int flags)
{
	return sys_open_resolving(root_fd, path, flags, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

int in_root_open_nearest(int root_fd, const char *path)
{
	char existing[MAX_PATH_BYTES + 1], *slash;
	int fd;

	snprintf(existing, sizeof(existing), "%s", path);
	while ((fd = in_root_open(root_fd, *existing ? existing : "/", O_PATH)) < 0 &&
	       (slash = strrchr(existing, '/')))
		*slash = '\0';
	return fd;
}

bool in_root_exists(int root_fd, const char *path, int flags)
{
	AUTO_CLOSE int fd = in_root_open(root_fd, path, O_PATH | flags);

	return fd >= 0;
}

int in_root_open_file(int root_fd, const char *path)
{
	int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
	int fd = in_root_open(root_fd, path, flags | O_NOATIME);

	if (fd == -EPERM)
		fd = in_root_open(root_fd, path, flags);
	return fd == -ENOTDIR ? -ENOENT : fd;
}

char *in_root_read_text(int root_fd, const char *path, size_t max_bytes)
{
	AUTO_CLOSE int fd = in_root_open_file(root_fd, path);
	char *text = NULL;
	size_t n_bytes;

	read_whole_fd(fd, max_bytes, &text, &n_bytes);
	return text;
}
