/* Limits and units of profiles and lists. Input past a limit is refused before any work. */
#pragma once

#include "base/util.h"

#define MAX_FILES 1000000u
#define MAX_EXTENTS 4000000u
#define MAX_INPUT_BYTES (256 * MIB)
#define MAX_FILESYSTEMS 64u
#define MAX_BATCHES 256u
#define MAX_PATH_BYTES 4095u

/* No offset or end of a range lies past this, so that sums of them cannot overflow. */
#define MAX_OFFSET (UINT64_C(1) << 62)

/* Times are milliseconds since the kernel's start. An unknown time sorts last. */
#define TIME_UNKNOWN UINT32_MAX

/* A list's page size on every system. The running kernel's is getpagesize(). */
#define PAGE_BYTES (4 * KIB)
