/* One of a list's file systems as it is mounted now, with the disk beneath it. */
#pragma once

#include <sys/stat.h>

#include "blocklist/list.h"
#include "system/settings.h"
#include "system/block_device.h"

struct listed_mount {
	int mount_fd;
	int usr_fd;    /* for an unbound list, which does not know whether /usr is a mount */
	int device_fd; /* negative if there is none, or no right to read it */
	size_t mount_point_length;  /* to cut off a listed path */
	uint32_t max_request_bytes; /* the kernel silently cuts a longer readahead */
	enum disk_kind disk;
	uint32_t magic;
};

#define LISTED_MOUNT_CLOSED ((struct listed_mount){ .mount_fd = -1, .usr_fd = -1, .device_fd = -1 })

/* -ESTALE if another file system is mounted in its place, and -ENOENT if none is. */
int listed_mount_open(const struct kernel_fds *machine, int root_fd, const struct list *list,
		      unsigned filesystem, struct listed_mount *ret);
void listed_mount_close(struct listed_mount *target);

/* -ESTALE if the mounted file system is not the listed one. */
int listed_mount_check_identity(const struct listed_mount *target,
				const struct list_filesystem *filesystem);

/* Fails unless a listed path still leads, through no link, to a regular file. */
int listed_mount_look_up(const struct listed_mount *target, const char *path, struct stat *ret);

/* Opens such a file. *ret_noatime says whether reading it will leave its atime alone. */
int listed_mount_open_file(const struct listed_mount *target, const char *path,
			   struct stat *ret_status, bool *ret_noatime);

int listed_mount_open_folder(const struct listed_mount *target, const char *path);

/* Looks a link up, and reads it where its target lies apart and it has no atime to change. */
void listed_mount_read_link(const struct listed_mount *target, const char *path);
