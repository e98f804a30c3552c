/* A source tree in a temporary folder, for the fuzzers of readers that open their own files. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fsmap/fsmap.h"

static struct {
	char *path;
	int fd;
	struct fsmap *map;
} scratch_root;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static void scratch_root_remove(void)
{
	nftw(scratch_root.path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void scratch_root_make(void)
{
	if (asprintf(&scratch_root.path, "%s/bootwarm-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp") <
		    0 ||
	    !mkdtemp(scratch_root.path))
		abort();
	atexit(scratch_root_remove);
	scratch_root.fd = open(scratch_root.path, O_DIRECTORY | O_CLOEXEC);
	if (scratch_root.fd < 0 || fsmap_open_tree(scratch_root.path, &scratch_root.map, NULL) < 0)
		abort();
}

static void scratch_root_add_folder(const char *path)
{
	if (mkdirat(scratch_root.fd, path, 0755) < 0)
		abort();
}

static void scratch_root_add_link(const char *path, const char *target)
{
	if (symlinkat(target, scratch_root.fd, path) < 0)
		abort();
}

/* Not with O_TRUNC, which makes ext4 write the file to the disk when it is closed. */
static void scratch_root_write(const char *path, const void *bytes, size_t n_bytes)
{
	AUTO_CLOSE int fd = openat(scratch_root.fd, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0755);

	if (fd < 0 || write_all(fd, bytes, n_bytes) < 0 || ftruncate(fd, n_bytes) < 0)
		abort();
}
