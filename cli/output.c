#include "cli/output.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "system/paths.h"
#include "cli/message.h"

/* Another user's name in a folder such as /tmp. */
#define ERROR_PLANTED (-ENOTUNIQ)
/* Others can read a descriptor's file, and only its owner can change that. */
#define ERROR_NOT_PRIVATE (-EBADFD)

void output_done(struct output *output)
{
	closep(&output->stream_fd);
	closep(&output->old_fd);
	file_place_done(&output->place);
}

static int guard_file(struct output *output, const struct stat *status)
{
	struct protected_files *guard = &output->guard;

	if (guard->n_files == N_ELEMENTS(guard->files))
		return -ELOOP;
	guard->files[guard->n_files++] = (struct file_id){ status->st_dev, status->st_ino };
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
	return guard_file(output, &output->status);
}

static bool is_in_proc(const struct file_place *place)
{
	struct statfs status;

	return fstatfs(place->folder_fd, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Opening one of our own descriptors again would lose its offset, and fails for a socket. */
static int open_descriptor_link(const struct file_place *place)
{
	struct stat folder, own;

	if (fstat(place->folder_fd, &folder) == 0 && stat("/proc/self/fd", &own) == 0 &&
	    is_same_file(&folder, &own))
		return fcntl(strtol(place->name, NULL, 10), F_DUPFD_CLOEXEC, 0);
	return openat(place->folder_fd, place->name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
}

/* The rule of the kernel's fs.protected_symlinks and fs.protected_regular. */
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

/* Link by link, since a rename needs the last one's folder, and the file may not exist yet. */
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
		r = guard_file(output, &status);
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

/* Walks as the host does, and stops where a link in the root means another place to its system. */
static bool walk_leaves_root(struct link_walk *walk, const char *path, bool is_roots_link)
{
	if (*path == '/' && is_roots_link)
		return true;
	if (*path == '/')
		walk->at[0] = '\0';
	for (size_t name_bytes; *(path += strspn(path, "/")); path += name_bytes) {
		size_t folder_bytes = strlen(walk->at);
		char target[PATH_MAX + 1] = "";

		name_bytes = strcspn(path, "/");
		if (name_bytes == 2 && memcmp(path, "..", 2) == 0) {
			if (is_roots_link && strcmp(walk->at, walk->root) == 0)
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

int output_open(struct output *output, const char *path, const char *root)
{
	int r;

	/* A write past ulimit -f is to fail with a message, and to leave no unfinished file. */
	signal(SIGXFSZ, SIG_IGN);
	output->is_named = path && strcmp(path, "-") != 0;
	output->path = output->is_named ? path : "standard output";
	if (output->is_named && leaves_root_by_link(path, root))
		return log_error(-EXDEV,
				 "%s goes through a symlink in %s that is absolute or climbs out "
				 "of it, and so leads to this machine's own files; give --output "
				 "the real path",
				 ESCAPED(path), ESCAPED(root));
	r = output->is_named ? find_destination(output)
			     : adopt_stream(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
	if (r >= 0 && output->stream_fd < 0 &&
	    faccessat(output->place.folder_fd, ".", W_OK | X_OK, AT_EACCESS) < 0)
		r = -errno;
	if (r == ERROR_PLANTED)
		return log_error(-EACCES,
				 "%s is another user's, in a folder that anyone can write; remove "
				 "it, or give --output another name",
				 ESCAPED(path));
	return r < 0 ? log_write_error(r, output->path) : 0;
}

bool output_shares(const struct output *output, int fd)
{
	struct stat status;

	/* /dev/null keeps nothing, so nothing can be mixed up in it. */
	return output->exists && fstat(fd, &status) == 0 &&
	       is_same_file(&status, &output->status) && (!S_ISCHR(status.st_mode) || isatty(fd));
}

static int refuse(const struct output *output, const char *what)
{
	return log_error(-EINVAL, "%s is %s; give --output another name", ESCAPED(output->path),
			 what);
}

int output_refuse_file(const struct output *output, const struct stat *input, const char *what)
{
	return protected_files_hold(&output->guard,
				    (struct file_id){ input->st_dev, input->st_ino })
		       ? refuse(output, what)
		       : 0;
}

int output_refuse_image(const struct output *output, const char *image)
{
	struct stat status;

	return image && stat(image, &status) == 0 ? output_refuse_file(output, &status, "the image")
						  : 0;
}

static int refuse_in_root(const struct output *output, const struct root *root, const char *path,
			  int flags, const char *what)
{
	AUTO_CLOSE int fd = root_open_path(root, path, O_PATH | flags);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 ? output_refuse_file(output, &status, what) : 0;
}

int output_refuse_chosen(const struct output *output, const struct chosen_list *chosen)
{
	static const char *const settings[] = { CONFIG_PATH, "/etc/fstab", "/etc/os-release",
						"/usr/lib/os-release" };
	int r = output_refuse_file(output, &chosen->status, "the list itself");

	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(settings); i++)
		r = refuse_in_root(output, &chosen->root, settings[i], 0,
				   "one of the settings files that bootwarm reads");
	return r;
}

int output_refuse_listed(const struct output *output, const struct chosen_list *chosen)
{
	int r = 0;

	for (size_t i = 0; r >= 0 && output->guard.n_files > 0 && i < chosen->list.n_files; i++)
		r = refuse_in_root(output, &chosen->root, list_file_path(&chosen->list, i),
				   O_NOFOLLOW, "one of the inputs, since the list names it");
	return r;
}

int output_refuse_mapped(const struct output *output)
{
	return output->guard.was_reached ? refuse(output, "one of the inputs") : 0;
}

/* The list's group is not the output's, so its right to read is not passed on. */
enum output_readers output_readers_of(const struct chosen_list *chosen)
{
	return chosen->status.st_mode & S_IROTH ? OUTPUT_FOR_ANYONE : OUTPUT_FOR_OWNER;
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

static int write_file(const struct output *output, const void *bytes, size_t n_bytes,
		      enum output_readers readers)
{
	struct file_access access = { .mode = mode_less_umask(0644) };
	sigset_t all_signals, old_signals;
	int r;

	if (output->exists)
		access = (struct file_access){ output->status.st_mode & 0777, &output->status,
					       output->old_fd };
	if (readers == OUTPUT_FOR_OWNER)
		access.mode &= 0700;
	/* A signal that can wait does, and so leaves no unfinished file. */
	sigfillset(&all_signals);
	sigprocmask(SIG_BLOCK, &all_signals, &old_signals);
	r = file_place_write(&output->place, bytes, n_bytes, access);
	sigprocmask(SIG_SETMASK, &old_signals, NULL);
	return r;
}

int output_write(const struct output *output, const void *bytes, size_t n_bytes,
		 enum output_readers readers)
{
	int r = (output->stream_fd >= 0 ? write_stream : write_file)(output, bytes, n_bytes,
								     readers);

	if (r == ERROR_NOT_PRIVATE)
		return log_error(-EPERM,
				 "%s is another user's file, so it cannot be made private; give "
				 "'-o -' to write to standard output as it is",
				 ESCAPED(output->path));
	return log_write_result(r, output->path);
}
