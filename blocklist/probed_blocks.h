/*
 * The blocks that libblkid probes at both ends of a device. For udev, fsck, mount or systemd it
 * makes some 40 reads, one at a time, that belong to no path. Builds with klibc.
 */
#pragma once

#include <string.h>

#include "blocklist/list.h"

/* A read of the device that belongs to no file. A negative offset counts from the device's end. */
struct bare_read {
	int32_t offset_kib;
	uint32_t length_kib;
};

/* Ranges that hold every probed block, in util-linux 2.38 to 2.41. */
static const struct bare_read probed_blocks[] __attribute__((unused)) = {
	{ 0, 516 },   { 1024, 4 },  { 2048, 4 },   { 4096, 4 },
	{ -1544, 4 }, { -1024, 4 }, { -512, 512 },
};

/* A device of this size holds every bare read. */
#define MIN_PROBED_BYTES (256 * MIB)

static inline struct list_extent bare_read_extent(struct bare_read read, uint64_t device_bytes)
{
	return (struct list_extent){
		.physical_bytes = (read.offset_kib < 0 ? device_bytes : 0) +
				  (int64_t)read.offset_kib * (int64_t)KIB,
		.length_bytes = read.length_kib * KIB,
		.kind = EXTENT_METADATA,
	};
}

static inline bool list_has_libblkid(const struct list *list)
{
	for (size_t i = 0; i < list->n_files; i++)
		if (strstr(list_file_path(list, i), "/libblkid.so"))
			return true;
	return false;
}
