#include "system/root.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "blocklist/escape.h"
#include "system/locate.h"

#define MAX_TEXT_BYTES (64 * KIB)
#define MAX_RESOLVE_TRIES 16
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
	AUTO_FREE char *cmdline = NULL;

	if (root->running)
		root_read_text(root, "/proc/cmdline", &cmdline);
	return locate_settings(root->fd, cmdline, ret, fault);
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

/* Spells a path for calls that take no descriptor. It is valid while the result stays open. */
static int spell_from_outside(const struct root *root, const char *path, char spelling[PATH_MAX])
{
	int parent_fd = open_parent(root, path);

	if (root->running)
		snprintf(spelling, PATH_MAX, "%s", path);
	else
		snprintf(spelling, PATH_MAX, "/proc/self/fd/%d/%s", parent_fd, basename(path));
	return parent_fd;
}

int root_write_text(const struct root *root, const char *path, const char *text)
{
	char spelling[PATH_MAX];
	AUTO_CLOSE int parent_fd = spell_from_outside(root, path, spelling);

	if (parent_fd < 0)
		return parent_fd;
	return write_file_atomically(spelling, text, strlen(text), 0644);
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
	char spelling[PATH_MAX], link[32];

	if (fd >= 0) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (!realpath(link, spelling))
			return -errno;
	} else if (fd == -ENOENT) {
		fd = spell_from_outside(root, path, spelling);
	}
	return fd < 0 ? fd : write_file_atomically(spelling, bytes.at, text_bytes(bytes), mode);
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
	char spelling[PATH_MAX], *name = basename(template);
	AUTO_CLOSE int parent_fd = spell_from_outside(root, template, spelling);

	if (parent_fd < 0)
		return parent_fd;
	if (!mkdtemp(spelling))
		return -errno;
	memcpy(name, basename(spelling), strlen(name));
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
	char spelling[PATH_MAX];
	AUTO_CLOSE int parent_fd = spell_from_outside(root, path, spelling);

	if (parent_fd >= 0)
		nftw(spelling, remove_visited, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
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
