/* Resolves paths inside a root with openat2(), which still works after the root switch. */
#include "system/in_root.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/syscalls.h"
#include "system/deployment.h"
#include "system/kernel_files.h"

#define SAME_MOUNT (RESOLVE_IN_ROOT | RESOLVE_NO_XDEV)
#define MAX_NAME_BYTES 255

int in_root_open(int root_fd, const char *path, int flags)
{
	AUTO_CLOSE int sysroot_fd = path_is_under(path, OSTREE_SYSROOT "/ostree")
					    ? deployment_open_sysroot_above(root_fd)
					    : -ENOENT;

	if (sysroot_fd >= 0)
		return sys_open_resolving(sysroot_fd, path + strlen(OSTREE_SYSROOT), flags,
					  RESOLVE_IN_ROOT);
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

bool crosses_mount(int folder_fd, const char *name)
{
	AUTO_CLOSE int fd =
		sys_open_resolving(folder_fd, name, O_PATH | O_NOFOLLOW, RESOLVE_NO_XDEV);

	return fd == -EXDEV;
}

static bool share_device(int fd, int other_fd)
{
	struct stat status, other;

	return fstat(fd, &status) == 0 && fstat(other_fd, &other) == 0 &&
	       status.st_dev == other.st_dev;
}

int in_root_open_on_device(int folder_fd, const char *path, int flags)
{
	AUTO_CLOSE int reached_fd = -1;
	int fd;

	/* Cross mounts one name at a time, so that nothing is looked up on another device. */
	while ((fd = sys_open_resolving(folder_fd, path, flags,
					SAME_MOUNT | RESOLVE_NO_SYMLINKS)) == -EXDEV) {
		char name[MAX_NAME_BYTES + 1];
		AUTO_CLOSE int next_fd = -1;

		path += strspn(path, "/");
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(path, "/"), path);
		path += strcspn(path, "/");
		next_fd = in_root_open_no_links(folder_fd, name, O_PATH);
		if (next_fd < 0)
			return next_fd;
		if (!share_device(next_fd, folder_fd) && crosses_mount(folder_fd, name))
			return -EXDEV;
		if (!*path)
			return in_root_open_no_links(folder_fd, name, flags);
		closep(&reached_fd);
		folder_fd = reached_fd = TAKE_FD(next_fd);
	}
	return fd;
}

/* True for a folder bound on itself. readdir() gives the inode number that a mount covers. */
static bool covers_itself(int parent_fd, const struct stat *mounted)
{
	AUTO(closedirp) DIR *names = open_listing(parent_fd, ".");
	struct stat status;

	for (struct dirent *entry; names && (entry = readdir(names));)
		if (entry->d_ino == mounted->st_ino && crosses_mount(parent_fd, entry->d_name) &&
		    fstatat(parent_fd, entry->d_name, &status, 0) == 0 &&
		    status.st_dev == mounted->st_dev && status.st_ino == mounted->st_ino)
			return true;
	return false;
}

bool in_root_is_elsewhere(int root_fd, const char *path)
{
	AUTO_CLOSE int fd = sys_open_resolving(root_fd, path, O_PATH, SAME_MOUNT);
	struct stat root, here;

	if (fd != -EXDEV || fstat(root_fd, &root) < 0)
		return false;
	fd = in_root_open_nearest(root_fd, path);
	for (unsigned depth = 0; depth < MAX_PATH_BYTES / 2 && fstat(fd, &here) == 0; depth++) {
		AUTO_CLOSE int parent_fd = -1;

		if (here.st_dev == root.st_dev && here.st_ino == root.st_ino)
			return false;
		parent_fd = openat(fd, "..", O_PATH | O_CLOEXEC, 0);
		if (crosses_mount(fd, "..") &&
		    !(share_device(fd, parent_fd) && covers_itself(parent_fd, &here)))
			return true;
		closep(&fd);
		fd = TAKE_FD(parent_fd);
	}
	return true;
}
