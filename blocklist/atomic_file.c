#include "blocklist/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEMPORARY_MARK ".new-"
#define TEMPORARY_LETTERS "XXXXXX"

int write_file_atomically(const char *path, const void *bytes, size_t n_bytes, unsigned mode)
{
	AUTO_CLOSE int fd = -1, folder_fd = -1;
	AUTO_FREE char *temporary = NULL;
	struct stat status;
	int r;

	/* A rename would put a plain file in the place of /dev/null. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EEXIST;
	if (asprintf(&temporary, "%s" TEMPORARY_MARK TEMPORARY_LETTERS, path) < 0)
		return -ENOMEM;
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return -errno;

	r = write_all(fd, bytes, n_bytes);
	if (r == 0 && (fchmod(fd, mode) < 0 || fsync(fd) < 0 || rename(temporary, path) < 0))
		r = -errno;
	if (r < 0) {
		unlink(temporary);
		return r;
	}

	folder_fd = open(dirname(temporary), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder_fd >= 0 && fsync(folder_fd) < 0 ? -errno : 0;
}

void remove_unfinished_files(const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	AUTO_FREE char *folder = strndup(path, name - path), *prefix = NULL;
	DIR *stream;

	if (!folder || asprintf(&prefix, "%s" TEMPORARY_MARK, name) < 0)
		return;
	stream = opendir(folder);
	for (struct dirent *entry; stream && (entry = readdir(stream));)
		if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0 &&
		    strlen(entry->d_name) == strlen(prefix) + strlen(TEMPORARY_LETTERS))
			unlinkat(dirfd(stream), entry->d_name, 0);
	if (stream)
		closedir(stream);
}
