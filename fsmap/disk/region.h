/* A byte range of an image or a device, such as a partition. */
#pragma once

#include "base/util.h"

/* The descriptor is borrowed. */
struct region {
	int fd;
	uint64_t offset_bytes;
	uint64_t size_bytes; /* to probe_identity(), 0 means all the rest */
};

bool region_holds(struct region region, uint64_t at, uint64_t n_bytes);

/* These give -ERANGE for what lies outside the region, or past the end of its file. */
int region_read(struct region region, uint64_t at, void *buffer, size_t n_bytes);
int region_write(struct region region, uint64_t at, const void *bytes, size_t n_bytes);

/* Returns the first offset from at onwards that is not in a hole, or the region's size. */
uint64_t region_skip_hole(struct region region, uint64_t at);
