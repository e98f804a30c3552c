#include "cli/root.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/message.h"
#include "replay/locate.h"

#define MAX_TEXT_BYTES (64 * KIB)
#define MAX_RESOLVE_TRIES 16

int root_open(const char *folder, struct root *ret)
{
	const char *path = folder ?: "/";
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat given, own;

	if (fd < 0 || fstat(fd, &given) < 0 || stat("/", &own) < 0)
		return log_errno(-errno, "cannot use %s as the root", ESCAPED(path));
	ret->fd = TAKE_FD(fd);
	ret->folder = path;
	ret->running = given.st_dev == own.st_dev && given.st_ino == own.st_ino;
	return 0;
}

void root_done(struct root *root)
{
	closep(&root->fd);
}

int root_settings(const struct root *root, struct settings *ret, struct fault *fault)
{
	AUTO_FREE char *cmdline = NULL;

	if (root->running)
		root_read_text(root, "/proc/cmdline", &cmdline);
	return locate_settings(root->fd, cmdline, ret, fault);
}

void root_settings_or_warn(const struct root *root, struct settings *ret)
{
	struct fault fault;

	if (root_settings(root, ret, &fault) < 0)
		log_note("warning: %s", fault.text);
}

int root_open_path(const struct root *root, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int fd, n_tries = 0;

	/* Only another root needs openat2(), which came with Linux 5.6. */
	do
		fd = root->running ? open(path, flags | O_CLOEXEC)
				   : syscall(SYS_openat2, root->fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++n_tries < MAX_RESOLVE_TRIES);
	return fd < 0 ? -errno : fd;
}

bool root_has(const struct root *root, const char *path)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_PATH);

	return fd >= 0;
}

bool root_has_entry(const struct root *root, const char *path)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_PATH | O_NOFOLLOW);

	return fd >= 0;
}

bool root_is_read_only(const struct root *root, const char *path)
{
	AUTO_FREE char *existing = strdup(path);
	AUTO_CLOSE int fd = -1;
	struct statvfs status;

	if (!existing)
		return false;
	while ((fd = root_open_path(root, *existing ? existing : "/", O_PATH)) < 0 && *existing)
		*strrchr(existing, '/') = '\0';
	return fstatvfs(fd, &status) == 0 && (status.f_flag & ST_RDONLY);
}

int root_read_text(const struct root *root, const char *path, char **ret)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_RDONLY | O_NONBLOCK);
	size_t n_bytes;

	return fd < 0 ? fd : read_whole_fd(fd, MAX_TEXT_BYTES, ret, &n_bytes);
}

static int open_parent(const struct root *root, const char *path)
{
	AUTO_FREE char *parent = strndup(path, basename(path) - path);

	return parent ? root_open_path(root, parent, O_PATH | O_DIRECTORY) : -ENOMEM;
}

int root_write_text(const struct root *root, const char *path, const char *text)
{
	AUTO_CLOSE int parent_fd = open_parent(root, path);
	char resolved[PATH_MAX];

	if (parent_fd < 0)
		return parent_fd;
	snprintf(resolved, sizeof(resolved), "/proc/self/fd/%d/%s", parent_fd, basename(path));
	return write_file_atomically(root->running ? path : resolved, text, strlen(text), 0644);
}

int root_symlink(const struct root *root, const char *target, const char *path)
{
	AUTO_CLOSE int parent_fd = open_parent(root, path);

	if (parent_fd < 0)
		return parent_fd;
	return symlinkat(target, parent_fd, basename(path)) < 0 ? -errno : 0;
}

int root_remove(const struct root *root, const char *path, int unlink_flags)
{
	AUTO_CLOSE int parent_fd = open_parent(root, path);

	if (parent_fd < 0)
		return parent_fd;
	return unlinkat(parent_fd, basename(path), unlink_flags) < 0 ? -errno : 0;
}

static int make_one_folder(const struct root *root, const char *path)
{
	AUTO_CLOSE int parent_fd = open_parent(root, path);
	mode_t mask;
	int r;

	if (parent_fd < 0)
		return parent_fd;
	/* Under a strict umask, status would be of no use to anyone but root. */
	mask = umask(0);
	r = mkdirat(parent_fd, basename(path), 0755) < 0 ? -errno : 0;
	umask(mask);
	return r;
}

int root_make_folder(const struct root *root, const char *path)
{
	int r = 0;

	for (const char *end = path; r == 0 && *end;) {
		AUTO_FREE char *part = NULL;

		end = strchrnul(end + 1, '/');
		part = strndup(path, end - path);
		if (!part)
			return -ENOMEM;
		if (!root_has(root, part))
			r = make_one_folder(root, part);
	}
	return r;
}
