#include "system/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECTOR_BYTES 512

int count_device_reads(const char *device, uint64_t *ret_bytes)
{
	char path[64], line[256], *rest = line;
	int r;

	snprintf(path, sizeof(path), BLOCK_DEVICES_PATH "/%.32s/stat", device);
	r = read_line_file(AT_FDCWD, path, line, sizeof(line));
	/* Requests and merges come before the sectors. */
	for (int field = 0; r >= 0 && field < 3; field++)
		*ret_bytes = strtoull(rest, &rest, 10) * SECTOR_BYTES;
	return r;
}

int count_process_reads(int io_fd, uint64_t *ret_bytes)
{
	static const char label[] = "\nread_bytes: ";
	char text[512] = "";
	const char *line = pread(io_fd, text, sizeof(text) - 1, 0) > 0 ? strstr(text, label) : NULL;

	if (!line)
		return -ENODATA;
	*ret_bytes = strtoull(line + strlen(label), NULL, 10);
	return 0;
}
