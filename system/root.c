/* Reads, writes and removes files inside a root, for the verbs. Needs glibc. */
#include "system/root.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "blocklist/escape.h"
#include "system/in_root.h"
#include "system/kernel_files.h"

#define MAX_TEXT_BYTES (64 * KIB)
#define MAX_OPEN_FOLDERS 16

int root_open(const char *folder, struct root *ret, struct fault *fault)
{
	const char *path = folder ?: "/";
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat given, own;

	if (fd < 0 || fstat(fd, &given) < 0 || stat("/", &own) < 0)
		return fault_set(fault, -errno, "cannot use %s as the root: %s", ESCAPED(path),
				 error_text(-errno));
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
	AUTO_FREE char *cmdline = root->running ? read_kernel_options() : NULL;

	return settings_load(root->fd, cmdline, ret, fault);
}

const char *format_whole_path(char path[PATH_MAX], const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX)
		path[0] = '\0';
	va_end(arguments);
	return path;
}

int root_open_path(const struct root *root, const char *path, int flags)
{
	int fd;

	/* Only another root needs openat2(), which came with Linux 5.6. */
	if (!root->running)
		return in_root_open(root->fd, path, flags);
	fd = open(path, flags | O_CLOEXEC);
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
	AUTO_CLOSE int fd = in_root_open_nearest(root->fd, path);
	struct statvfs status;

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

/* Makes a path for calls that take no descriptor, valid while the returned one stays open. */
static int path_from_outside(const struct root *root, const char *path, char outside[PATH_MAX])
{
	int parent_fd = open_parent(root, path);

	if (root->running)
		snprintf(outside, PATH_MAX, "%s", path);
	else
		snprintf(outside, PATH_MAX, "/proc/self/fd/%d/%s", parent_fd, basename(path));
	return parent_fd;
}

int root_write_text(const struct root *root, const char *path, const char *text)
{
	char outside[PATH_MAX];
	AUTO_CLOSE int parent_fd = path_from_outside(root, path, outside);

	if (parent_fd < 0)
		return parent_fd;
	return write_file_atomically(outside, text, strlen(text), 0644);
}

int root_map_file(const struct root *root, const char *path, struct mapped_file *ret)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_RDONLY | O_NONBLOCK);
	struct stat status;
	const char *bytes;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode) || status.st_size == 0)
		return -ENODATA;
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return -errno;
	*ret = (struct mapped_file){ { bytes, bytes + status.st_size }, status.st_mode & 0777 };
	return 0;
}

void mapped_file_done(struct mapped_file *file)
{
	if (file->bytes.at)
		munmap((void *)file->bytes.at, text_bytes(file->bytes));
	*file = (struct mapped_file){ 0 };
}

int root_replace_file(const struct root *root, const char *path, struct text bytes, mode_t mode)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_PATH);
	char outside[PATH_MAX], link[32];

	if (fd >= 0) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (!realpath(link, outside))
			return -errno;
	} else if (fd == -ENOENT) {
		fd = path_from_outside(root, path, outside);
	}
	return fd < 0 ? fd : write_file_atomically(outside, bytes.at, text_bytes(bytes), mode);
}

static int is_shown(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct folder_names root_list_folder(const struct root *root, const char *path)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_RDONLY | O_DIRECTORY);
	struct folder_names names = { 0 };
	int n_found = fd < 0 ? 0 : scandirat(fd, ".", &names.entries, is_shown, versionsort);

	names.n_entries = MAX(n_found, 0);
	return names;
}

void folder_names_done(struct folder_names *names)
{
	for (size_t i = 0; i < names->n_entries; i++)
		free(names->entries[i]);
	free(names->entries);
	*names = (struct folder_names){ 0 };
}

int root_make_temporary_folder(const struct root *root, char *template)
{
	char outside[PATH_MAX], *name = basename(template);
	AUTO_CLOSE int parent_fd = path_from_outside(root, template, outside);

	if (parent_fd < 0)
		return parent_fd;
	if (!mkdtemp(outside))
		return -errno;
	memcpy(name, basename(outside), strlen(name));
	return 0;
}

static int remove_visited(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	remove(path);
	return 0;
}

void root_remove_tree(const struct root *root, const char *path)
{
	char outside[PATH_MAX];
	AUTO_CLOSE int parent_fd = path_from_outside(root, path, outside);

	if (parent_fd >= 0)
		nftw(outside, remove_visited, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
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
	/* Ignore the umask, so that users other than root can run status. */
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
