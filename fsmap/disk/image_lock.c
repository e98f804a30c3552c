/* Takes an image's lock, and recovers from an undo file that an interrupted change left. */
#include "fsmap/disk/image_lock.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/atomic_file.h"
#include "blocklist/escape.h"
#include "fsmap/disk/undo.h"

#define INTERRUPTED "a change to it was interrupted, and "

/*
 * Locks only the first byte, since QEMU locks other bytes while it runs. Avoids flock(), which a
 * build script may hold on the image while it runs bootwarm.
 */
static int set_lock(int fd, short type)
{
	struct flock first_byte = { .l_type = type, .l_whence = SEEK_SET, .l_len = 1 };

	return TEMP_FAILURE_RETRY(fcntl(fd, F_OFD_SETLKW, &first_byte)) < 0 ? -errno : 0;
}

static bool fd_is_path(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && is_same_file(&opened, &named);
}

/* The undo file lies beside the real file, so that it is found through any symlink. */
static char *undo_path_of(int fd, const char *path)
{
	AUTO_FREE char *real_path = realpath(path, NULL);
	char *undo_path;

	if (!real_path || !fd_is_path(fd, real_path) ||
	    asprintf(&undo_path, "%s" UNDO_SUFFIX, real_path) < 0)
		return NULL;
	return undo_path;
}

static int describe_unusable(int error, const char *undo_path, struct fault *obstacle)
{
	const char *cause = strerror(-error), *remedy = "make the image again";

	if (error == -ENOENT) {
		cause = "it is missing";
		remedy = "give the image by the name that it had then, or make it again";
	} else if (error == -EPERM || error == -EACCES) {
		cause = "it belongs to another user";
		remedy = "let that user run bootwarm on the image, or make it again";
	} else if (error == -ESTALE) {
		cause = "it is damaged, or does not fit the image";
	} else if (error == -EUCLEAN) {
		cause = "the image was changed since";
	} else if (error == -EPROTO) {
		cause = "it has a newer format";
		remedy = "run the bootwarm that wrote it on the image";
	}
	return fault_set(obstacle, error, INTERRUPTED "%.300s cannot undo that: %s; %s",
			 undo_path ? ESCAPED(undo_path) : "its undo file", cause, remedy);
}

static int describe_unwritable(int error, struct fault *obstacle)
{
	return fault_set(obstacle, error,
			 INTERRUPTED "it cannot be written to undo that (%s); run bootwarm on it "
				     "again when it can be",
			 strerror(-error));
}

/* The caller holds either lock, so no process is still writing the undo file. */
static int load_undo(int fd, const char *undo_path, struct undo *undo, struct fault *obstacle)
{
	struct stat status;
	int r = -ENOENT;

	if (undo_path && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
		undo->image = (struct region){ .fd = fd, .size_bytes = status.st_size };
		r = undo_load(undo, undo_path);
		/* Sync first: the unmarked superblock may not have reached the disk yet. */
		if (r == -ESTALE && fsync(fd) == 0)
			unlink(undo_path);
	}
	return r < 0 ? describe_unusable(r, undo_path, obstacle) : 0;
}

static bool needs_recovery(int fd, const char *undo_path, struct fault *obstacle)
{
	AUTO(undo_done) struct undo undo = { 0 };

	return load_undo(fd, undo_path, &undo, obstacle) == 0;
}

/* Fails only if there is a change to undo, and writing fails. */
static int recover(int writer_fd, const char *undo_path, struct fault *obstacle)
{
	AUTO(undo_done) struct undo undo = { 0 };
	int r;

	if (load_undo(writer_fd, undo_path, &undo, obstacle) < 0)
		return 0;
	r = undo_restore_image(&undo);
	if (r < 0)
		return describe_unwritable(r, obstacle);
	unlink(undo_path);
	describe_unusable(-ENOENT, undo_path, obstacle);
	return 0;
}

static int trade_for_writer(int reader_fd, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	return set_lock(reader_fd, F_UNLCK) ?: set_lock(fd, F_WRLCK) ?: TAKE_FD(fd);
}

static int recover_for_reader(int reader_fd, const char *path, const char *undo_path,
			      struct fault *obstacle)
{
	AUTO_CLOSE int fd = trade_for_writer(reader_fd, path);

	if (fd < 0)
		return describe_unwritable(fd, obstacle);
	if (!fd_is_path(reader_fd, path))
		return describe_unusable(-ENOENT, undo_path, obstacle);
	return recover(fd, undo_path, obstacle);
}

void image_lock_for_reading(int fd, const char *path, struct fault *obstacle)
{
	AUTO_FREE char *undo_path = undo_path_of(fd, path);
	int r = 0;

	/* Where files cannot be locked there is no writer either, so reading is safe. */
	set_lock(fd, F_RDLCK);
	while (r == 0 && needs_recovery(fd, undo_path, obstacle)) {
		r = recover_for_reader(fd, path, undo_path, obstacle);
		set_lock(fd, F_RDLCK);
	}
}

int image_lock_for_writing(int reader_fd, char **ret_undo_path, struct fault *fault)
{
	AUTO_FREE char *undo_path = NULL;
	AUTO_CLOSE int fd = -1;
	char path[32];
	int r;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", reader_fd);
	fd = trade_for_writer(reader_fd, path);
	if (fd < 0)
		return fault_from_errno(fault, fd);
	undo_path = undo_path_of(fd, path);
	if (!undo_path)
		return fault_set(fault, -ENOENT, "it was deleted or replaced meanwhile");
	r = recover(fd, undo_path, fault);
	if (r < 0)
		return r;
	*ret_undo_path = TAKE_PTR(undo_path);
	return TAKE_FD(fd);
}
