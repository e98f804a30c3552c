/* Writes a temporary file, sets its access, syncs it and renames it. */
#include "base/atomic_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define TEMPORARY_MARK ".new-"
#define N_TEMPORARY_DIGITS 6
#define MAX_TEMPORARY_TRIES 100
#define ACL_ATTRIBUTE "system.posix_acl_access"

int file_place_open(struct file_place *place, int dir_fd, const char *path)
{
	const char *name = basename(path);
	AUTO_FREE char *folder = strndup(path, name - path);
	int fd;

	if (!folder)
		return -ENOMEM;
	if (strlen(name) > NAME_MAX)
		return -ENAMETOOLONG;
	fd = openat(dir_fd, *folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	file_place_done(place);
	place->folder_fd = fd;
	memcpy(place->name, name, strlen(name) + 1);
	return *name ? 0 : *path ? -EISDIR : -ENOENT;
}

void file_place_done(struct file_place *place)
{
	closep(&place->folder_fd);
}

/* Returns the prefix's length. A long name is cut, to leave room for the rest. */
static int format_temporary_prefix(const struct file_place *place, char name[NAME_MAX + 1])
{
	return snprintf(name, NAME_MAX + 1, "%.*s" TEMPORARY_MARK,
			(int)(NAME_MAX - strlen(TEMPORARY_MARK) - N_TEMPORARY_DIGITS), place->name);
}

/* As mkostemp(), which cannot take a folder's descriptor. */
static int create_temporary(const struct file_place *place, char name[NAME_MAX + 1])
{
	int prefix_bytes = format_temporary_prefix(place, name);

	for (unsigned i = 0; i < MAX_TEMPORARY_TRIES; i++) {
		struct timespec now;
		int fd;

		clock_gettime(CLOCK_MONOTONIC, &now);
		snprintf(name + prefix_bytes, N_TEMPORARY_DIGITS + 1, "%06x",
			 (unsigned)(now.tv_nsec + i) & 0xffffff);
		fd = openat(place->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0 || errno != EEXIST)
			return fd < 0 ? -errno : fd;
	}
	return -EBUSY;
}

/* Returns false if the old file has the attribute, or may have it, and the new one does not. */
static bool copy_attribute(int old_fd, int fd, const char *name)
{
	char value[XATTR_SIZE_MAX], present[NAME_MAX];
	ssize_t n_bytes = fgetxattr(old_fd, name, value, sizeof(value));

	if (n_bytes < 0)
		return errno == ENODATA || errno == EOPNOTSUPP;
	/* A security policy may forbid setting a label even to its present value. */
	if (fgetxattr(fd, name, present, sizeof(present)) == n_bytes &&
	    memcmp(present, value, n_bytes) == 0)
		return true;
	return fsetxattr(fd, name, value, n_bytes, 0) == 0;
}

/* Copies the old owner, group, ACL and label. If the group or ACL fails, the mode is narrowed. */
static bool take_over_access(int fd, struct file_access *access)
{
	bool has_group = fchown(fd, -1, access->old->st_gid) == 0;
	bool has_owner = fchown(fd, access->old->st_uid, -1) == 0;
	bool has_label = copy_attribute(access->old_fd, fd, "security.selinux") &&
			 copy_attribute(access->old_fd, fd, "security.SMACK64");

	/* The folder's default ACL may admit users whom the old file did not. */
	fremovexattr(fd, ACL_ATTRIBUTE);
	/* Setting an ACL also sets the mode, which would briefly expose a private file. */
	if (has_group && (access->mode & 0077))
		has_group = copy_attribute(access->old_fd, fd, ACL_ATTRIBUTE);
	if (!has_group)
		access->mode &= 0707 | (access->mode & 0007) << 3;
	return has_owner && has_group && has_label;
}

static int sync_folder(const struct file_place *place)
{
	AUTO_CLOSE int fd = openat(place->folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && fsync(fd) < 0 ? -errno : 0;
}

int file_place_write(const struct file_place *place, const void *bytes, size_t n_bytes,
		     struct file_access access)
{
	char temporary[NAME_MAX + 1];
	AUTO_CLOSE int fd = create_temporary(place, temporary);
	bool is_as_before;
	int r;

	if (fd < 0)
		return fd;
	r = write_all(fd, bytes, n_bytes);
	is_as_before = r == 0 && (!access.old || take_over_access(fd, &access));
	if (r == 0 && (fchmod(fd, access.mode) < 0 || fsync(fd) < 0 ||
		       renameat(place->folder_fd, temporary, place->folder_fd, place->name) < 0))
		r = -errno;
	if (r < 0) {
		unlinkat(place->folder_fd, temporary, 0);
		return r;
	}
	return sync_folder(place) ?: is_as_before ? 0 : FILE_ACCESS_CHANGED;
}

void file_place_remove_unfinished(const struct file_place *place)
{
	char prefix[NAME_MAX + 1];
	size_t prefix_bytes = format_temporary_prefix(place, prefix);
	struct dirent **entries = NULL;
	int n_entries = scandirat(place->folder_fd, ".", &entries, NULL, NULL);

	for (int i = 0; i < n_entries; i++) {
		const char *name = entries[i]->d_name;

		if (strncmp(name, prefix, prefix_bytes) == 0 &&
		    strlen(name) == prefix_bytes + N_TEMPORARY_DIGITS)
			unlinkat(place->folder_fd, name, 0);
		free(entries[i]);
	}
	free(entries);
}

/* Safe for root: follows no final symlink, and copies no owner from the old file. */
int write_file_atomically(const char *path, const void *bytes, size_t n_bytes, unsigned mode)
{
	AUTO(file_place_done) struct file_place place = NO_FILE_PLACE;
	struct stat status;
	int r = file_place_open(&place, AT_FDCWD, path);

	if (r < 0)
		return r;
	/* The rename would replace a special file, such as /dev/null, with a regular one. */
	if (fstatat(place.folder_fd, place.name, &status, 0) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
	return file_place_write(&place, bytes, n_bytes, (struct file_access){ .mode = mode });
}

void remove_unfinished_files(const char *path)
{
	AUTO(file_place_done) struct file_place place = NO_FILE_PLACE;

	if (file_place_open(&place, AT_FDCWD, path) >= 0)
		file_place_remove_unfinished(&place);
}
