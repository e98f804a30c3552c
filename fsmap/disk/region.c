/* Reads and writes within a region's bounds, and skips the holes of a sparse image. */
#include "fsmap/disk/region.h"

#include <unistd.h>

bool region_holds(struct region region, uint64_t at, uint64_t n_bytes)
{
	return at <= region.size_bytes && n_bytes <= region.size_bytes - at;
}

int region_read(struct region region, uint64_t at, void *buffer, size_t n_bytes)
{
	if (!region_holds(region, at, n_bytes))
		return -ERANGE;
	for (size_t n_done = 0; n_done < n_bytes;) {
		ssize_t n = pread(region.fd, (char *)buffer + n_done, n_bytes - n_done,
				  region.offset_bytes + at + n_done);

		if (n <= 0)
			return n < 0 ? -errno : -ERANGE;
		n_done += n;
	}
	return 0;
}

int region_write(struct region region, uint64_t at, const void *bytes, size_t n_bytes)
{
	if (!region_holds(region, at, n_bytes))
		return -ERANGE;
	for (size_t n_done = 0; n_done < n_bytes;) {
		ssize_t n = pwrite(region.fd, (const char *)bytes + n_done, n_bytes - n_done,
				   region.offset_bytes + at + n_done);

		if (n <= 0)
			return n < 0 ? -errno : -EIO;
		n_done += n;
	}
	return 0;
}

uint64_t region_skip_hole(struct region region, uint64_t at)
{
	off_t data = lseek(region.fd, region.offset_bytes + at, SEEK_DATA);

	if (data < 0)
		return errno == ENXIO ? region.size_bytes : at;
	return MIN(data - region.offset_bytes, region.size_bytes);
}
