/* One of a list's file systems as it is mounted now, with the disk beneath it. */
#pragma once

#include <sys/stat.h>

#include "system/block_device.h"
#include "system/settings.h"

struct listed_mount {
	int mount_fd;
	int usr_fd;    /* for an unbound list, which does not know whether /usr is a mount */
	int var_fd;    /* of an OSTree deployment, which the initramfs does not mount */
	int device_fd; /* negative if there is none, or no right to read it */
	size_t mount_point_length;  /* of the prefix to strip from listed paths */
	uint32_t max_request_bytes; /* the kernel silently cuts a longer readahead */
	enum disk_kind disk;
	uint32_t magic;
};

#define LISTED_MOUNT_CLOSED                                                                        \
	((struct listed_mount){ .mount_fd = -1, .usr_fd = -1, .var_fd = -1, .device_fd = -1 })

/* -ESTALE if another file system is mounted in its place, and -ENOENT if none is. */
int listed_mount_open(const struct kernel_fds *fds, int root_fd, const struct list *list,
		      unsigned filesystem, struct listed_mount *ret);
void listed_mount_close(struct listed_mount *mount);

/* Opens the list's first file system. On failure the list is unusable on this root. */
int listed_mount_open_root(const struct kernel_fds *fds, int root_fd, const struct list *list,
			   enum replay_mode mode, struct listed_mount *ret, struct fault *fault);

/* -ESTALE if the mounted file system is not the listed one. */
int listed_mount_check_identity(const struct listed_mount *mount,
				const struct list_filesystem *filesystem);

/* Fails unless a listed path still leads, through no link, to a regular file. */
int listed_mount_look_up(const struct listed_mount *mount, const char *path, struct stat *ret);

/* Opens a listed regular file. *ret_noatime says whether reading it will leave its atime alone. */
int listed_mount_open_file(const struct listed_mount *mount, const char *path,
			   struct stat *ret_status, bool *ret_noatime);

/* Opens it for writing, as the kernel demands of a file whose blocks it moves. */
int listed_mount_open_for_move(const struct listed_mount *mount, const char *path);

int listed_mount_open_folder(const struct listed_mount *mount, const char *path);

/* Looks up a symlink. On squashfs and erofs, which keep no atime, also reads its target. */
void listed_mount_read_link(const struct listed_mount *mount, const char *path);
