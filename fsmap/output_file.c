/* Resolves an output path without following unsafe symlinks, and writes the file or stream. */
#include "fsmap/output_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "system/paths.h"

void output_done(struct output *output)
{
	closep(&output->stream_fd);
	closep(&output->old_fd);
	file_place_done(&output->place);
}

static int protect_file(struct output *output, const struct stat *status)
{
	struct protected_files *protected = &output->protected;

	if (protected->n_files == N_ELEMENTS(protected->files))
		return -ELOOP;
	protected->files[protected->n_files++] = (struct file_id){ status->st_dev, status->st_ino };
	return 0;
}

static int adopt_stream(struct output *output, int fd)
{
	if (fd < 0)
		return -errno;
	output->stream_fd = fd;
	if (fstat(fd, &output->status) < 0)
		return -errno;
	output->exists = true;
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return -EBADF;
	/* A terminal or a socket can be both input and output with no harm. */
	if (!S_ISREG(output->status.st_mode) && !S_ISBLK(output->status.st_mode))
		return 0;
	return protect_file(output, &output->status);
}

static bool is_in_proc(const struct file_place *place)
{
	struct statfs status;

	return fstatfs(place->folder_fd, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Duplicates our own descriptors: reopening would lose the offset, and fails for a socket. */
static int open_descriptor_link(const struct file_place *place)
{
	struct stat folder, own;

	if (fstat(place->folder_fd, &folder) == 0 && stat("/proc/self/fd", &own) == 0 &&
	    is_same_file(&folder, &own))
		return fcntl(strtol(place->name, NULL, 10), F_DUPFD_CLOEXEC, 0);
	return openat(place->folder_fd, place->name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
}

/* Applies the rule of the kernel's fs.protected_symlinks and fs.protected_regular. */
static bool is_planted(const struct file_place *place, const struct stat *entry)
{
	struct stat folder;

	return fstat(place->folder_fd, &folder) == 0 && (folder.st_mode & S_ISVTX) &&
	       (folder.st_mode & S_IWOTH) && entry->st_uid != geteuid() &&
	       entry->st_uid != folder.st_uid;
}

static int follow_link(struct file_place *place, int link_fd)
{
	char target[PATH_MAX + 1] = "";

	if (readlinkat(link_fd, "", target, PATH_MAX) < 0)
		return -errno;
	return file_place_open(place, place->folder_fd, target);
}

static int adopt_old_file(struct output *output, const struct stat *status)
{
	if (!S_ISREG(status->st_mode))
		return S_ISDIR(status->st_mode) ? -EISDIR : -EEXIST;
	output->exists = true;
	output->status = *status;
	output->old_fd = openat(output->place.folder_fd, output->place.name,
				O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return 0;
}

/* Follows symlinks by hand: the rename needs the final folder, and the file may not exist yet. */
static int find_destination(struct output *output)
{
	struct file_place *place = &output->place;
	int r = file_place_open(place, AT_FDCWD, output->path);

	while (r >= 0) {
		AUTO_CLOSE int fd =
			openat(place->folder_fd, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		struct stat status;

		if (fd < 0 || fstat(fd, &status) < 0)
			return errno != ENOENT ? -errno : is_in_proc(place) ? -EBADF : 0;
		if (is_planted(place, &status))
			return ERROR_PLANTED;
		if (S_ISLNK(status.st_mode) && is_in_proc(place))
			return adopt_stream(output, open_descriptor_link(place));
		r = protect_file(output, &status);
		if (r >= 0 && !S_ISLNK(status.st_mode))
			return adopt_old_file(output, &status);
		if (r >= 0)
			r = follow_link(place, fd);
	}
	return r;
}

struct link_walk {
	char root[PATH_MAX];
	char at[PATH_MAX]; /* through no symlink; "" for "/" */
	unsigned n_links;
};

/* Resolves a path as the host does. True if a symlink in the root is absolute or climbs out. */
static bool walk_leaves_root(struct link_walk *walk, const char *path, bool link_is_in_root)
{
	if (*path == '/' && link_is_in_root)
		return true;
	if (*path == '/')
		walk->at[0] = '\0';
	for (size_t name_bytes; *(path += strspn(path, "/")); path += name_bytes) {
		size_t folder_bytes = strlen(walk->at);
		char target[PATH_MAX + 1] = "";

		name_bytes = strcspn(path, "/");
		if (name_bytes == 2 && memcmp(path, "..", 2) == 0) {
			if (link_is_in_root && strcmp(walk->at, walk->root) == 0)
				return true;
			*(strrchr(walk->at, '/') ?: walk->at) = '\0';
		} else if (name_bytes != 1 || *path != '.') {
			snprintf(walk->at + folder_bytes, PATH_MAX - folder_bytes, "/%.*s",
				 (int)name_bytes, path);
			if (readlink(walk->at, target, PATH_MAX) < 0 ||
			    ++walk->n_links > MAX_SYMLINKS)
				continue;
			walk->at[folder_bytes] = '\0';
			if (walk_leaves_root(walk, target, path_is_under(walk->at, walk->root)))
				return true;
		}
	}
	return false;
}

static bool leaves_root_by_link(const char *path, const char *root)
{
	struct link_walk walk = { 0 };

	if (!root || !realpath(root, walk.root) || strcmp(walk.root, "/") == 0)
		return false;
	if (!getcwd(walk.at, sizeof(walk.at)) || strcmp(walk.at, "/") == 0)
		walk.at[0] = '\0';
	return walk_leaves_root(&walk, path, false);
}

int output_resolve(struct output *output, const char *path, const char *root)
{
	int r;

	/* A write past ulimit -f must fail with a message, and leave no unfinished file. */
	signal(SIGXFSZ, SIG_IGN);
	output->is_named = path && strcmp(path, "-") != 0;
	output->path = output->is_named ? path : "standard output";
	if (output->is_named && leaves_root_by_link(path, root))
		return ERROR_LEAVES_ROOT;
	r = output->is_named ? find_destination(output)
			     : adopt_stream(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
	if (r >= 0 && output->stream_fd < 0 &&
	    faccessat(output->place.folder_fd, ".", W_OK | X_OK, AT_EACCESS) < 0)
		return -errno;
	return r;
}

void output_leave_out_old_list(struct output *output)
{
	AUTO(list_done) struct list list = { 0 };

	/* A profile of a whole tree also names the list that the last build put there. */
	output->protected.leaves_out =
		output->old_fd >= 0 &&
		list_read(output->old_fd, LIST_WITHOUT_PROFILE, &list, NULL) >= 0;
}

bool output_shares(const struct output *output, int fd)
{
	struct stat status;

	/* Sharing a device such as /dev/null is harmless, unless it is a terminal. */
	return output->exists && fstat(fd, &status) == 0 &&
	       is_same_file(&status, &output->status) && (!S_ISCHR(status.st_mode) || isatty(fd));
}

bool output_is_file(const struct output *output, const struct stat *file)
{
	return protected_files_hold(&output->protected,
				    (struct file_id){ file->st_dev, file->st_ino });
}

static bool is_path_in_root(const struct output *output, const struct root *root, const char *path,
			    int flags)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_PATH | flags);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && output_is_file(output, &status);
}

bool output_is_settings_file(const struct output *output, const struct root *root)
{
	return is_path_in_root(output, root, CONFIG_PATH, 0) ||
	       is_path_in_root(output, root, "/etc/fstab", 0) ||
	       is_path_in_root(output, root, "/etc/os-release", 0) ||
	       is_path_in_root(output, root, "/usr/lib/os-release", 0);
}

bool output_is_listed(const struct output *output, const struct root *root, const struct list *list)
{
	for (size_t i = 0; output->protected.n_files > 0 && i < list->n_files; i++)
		if (is_path_in_root(output, root, list_file_path(list, i), O_NOFOLLOW))
			return true;
	return false;
}

static unsigned mode_less_umask(unsigned mode)
{
	mode_t mask = umask(0);

	umask(mask);
	return mode & ~mask;
}

static int write_stream(const struct output *output, const void *bytes, size_t n_bytes,
			enum output_readers readers)
{
	mode_t mode = output->status.st_mode;

	if (readers == OUTPUT_FOR_OWNER && output->is_named && S_ISREG(mode) && (mode & 0077) &&
	    fchmod(output->stream_fd, mode & 0700) < 0)
		return errno == EPERM ? ERROR_NOT_PRIVATE : -errno;
	return write_all(output->stream_fd, bytes, n_bytes);
}

int output_store(const struct output *output, const void *bytes, size_t n_bytes,
		 enum output_readers readers)
{
	struct file_access access = { .mode = mode_less_umask(0644) };
	sigset_t all_signals, old_signals;
	int r;

	if (output->stream_fd >= 0)
		return write_stream(output, bytes, n_bytes, readers);
	if (output->exists)
		access = (struct file_access){ output->status.st_mode & 0777, &output->status,
					       .old_fd = output->old_fd };
	if (readers == OUTPUT_FOR_OWNER)
		access.mode &= 0700;
	/* Block signals, so that none leaves an unfinished file behind. */
	sigfillset(&all_signals);
	sigprocmask(SIG_BLOCK, &all_signals, &old_signals);
	r = file_place_write(&output->place, bytes, n_bytes, access);
	sigprocmask(SIG_SETMASK, &old_signals, NULL);
	return r;
}
