/*
 * The benchmark's plain prefetcher, in the replayer's place: reads the ranges in /sweep-ranges in
 * their order, waits for the last, and reads no metadata ahead. A line is OFFSET LENGTH PATH.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_RANGES 100000
/* The kernel cuts a longer request short. */
#define REQUEST_BYTES (1024 * 1024LL)

static struct range {
	long long offset, length;
	char *path;
} ranges[MAX_RANGES];

/* Keeps the last file open, since its ranges mostly follow each other. */
static int open_file(int root_fd, const struct range *range)
{
	static const struct range *last;
	static int fd = -1;

	if (!last || strcmp(last->path, range->path) != 0) {
		close(fd);
		fd = openat(root_fd, range->path, O_RDONLY | O_NOATIME | O_NONBLOCK);
	}
	last = range;
	return fd;
}

int main(int argc, char **argv)
{
	FILE *list = fopen("/sweep-ranges", "r");
	int root_fd = open(argv[argc - 1], O_PATH);
	struct range *end = ranges;
	struct stat status;
	char byte;

	if (!list || root_fd < 0 || mkdir("/run/sweep", 0755) < 0)
		return 0;
	prctl(PR_SET_NAME, "@sweep");
	while (end < ranges + MAX_RANGES &&
	       fscanf(list, "%lld %lld /%m[^\n]", &end->offset, &end->length, &end->path) == 3)
		end++;
	/* All lookups come first, so that none interrupts the sweep. */
	for (const struct range *range = ranges; range < end; range++)
		fstatat(root_fd, range->path, &status, 0);
	for (const struct range *range = ranges; range < end; range++)
		for (long long at = 0; at < range->length; at += REQUEST_BYTES)
			posix_fadvise(open_file(root_fd, range), range->offset + at,
				      MIN(range->length - at, REQUEST_BYTES), POSIX_FADV_WILLNEED);
	return end > ranges && pread(open_file(root_fd, end - 1), &byte, 1, end[-1].offset) != 1;
}
