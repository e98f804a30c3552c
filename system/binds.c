#include "system/binds.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/syscalls.h"

#define NO_LINKS (RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS)
#define MAX_NAME_BYTES 255

static bool crosses_mount(int folder_fd, const char *name)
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

int binds_open(int folder_fd, const char *path, int flags)
{
	AUTO_CLOSE int reached_fd = -1;
	int fd;

	/* A name at a time, so that nothing is looked up inside another device's mount. */
	while ((fd = sys_open_resolving(folder_fd, path, flags, NO_LINKS | RESOLVE_NO_XDEV)) ==
	       -EXDEV) {
		char name[MAX_NAME_BYTES + 1];
		AUTO_CLOSE int next_fd = -1;

		path += strspn(path, "/");
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(path, "/"), path);
		path += strcspn(path, "/");
		next_fd = sys_open_resolving(folder_fd, name, O_PATH, NO_LINKS);
		if (next_fd < 0)
			return next_fd;
		if (!share_device(next_fd, folder_fd) && crosses_mount(folder_fd, name))
			return -EXDEV;
		if (!*path)
			return sys_open_resolving(folder_fd, name, flags, NO_LINKS);
		closep(&reached_fd);
		folder_fd = reached_fd = TAKE_FD(next_fd);
	}
	return fd;
}

/* A folder's entries keep the inode numbers of what mounts cover. */
static bool covers_itself(int parent_fd, const struct stat *mounted)
{
	int fd = openat(parent_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
	DIR *names = fd < 0 ? NULL : fdopendir(fd);
	bool found = false;
	struct stat status;

	for (struct dirent *entry; names && !found && (entry = readdir(names));)
		found = entry->d_ino == mounted->st_ino &&
			crosses_mount(parent_fd, entry->d_name) &&
			fstatat(parent_fd, entry->d_name, &status, 0) == 0 &&
			status.st_dev == mounted->st_dev && status.st_ino == mounted->st_ino;
	if (names)
		closedir(names);
	return found;
}

static int open_existing_part(int root_fd, const char *path)
{
	char existing[MAX_PATH_BYTES + 1], *slash;
	int fd;

	snprintf(existing, sizeof(existing), "%s", path);
	while ((fd = sys_open_resolving(root_fd, existing, O_PATH, RESOLVE_IN_ROOT)) < 0 &&
	       (slash = strrchr(existing, '/')))
		*slash = '\0';
	return fd;
}

bool binds_path_is_elsewhere(int root_fd, const char *path)
{
	AUTO_CLOSE int fd =
		sys_open_resolving(root_fd, path, O_PATH, RESOLVE_IN_ROOT | RESOLVE_NO_XDEV);
	struct stat root, here;

	if (fd != -EXDEV || fstat(root_fd, &root) < 0)
		return false;
	fd = open_existing_part(root_fd, path);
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
