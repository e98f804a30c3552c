/* How the kernel treats reads from the disk beneath a mount. */
#pragma once

#include "system/block_device.h"

/* The default, which recent kernels raise to megabytes for a rotating disk. */
#define USUAL_READ_AHEAD_BYTES (128 * KIB)

/* The most that one page which is not cached makes the kernel read. */
uint64_t disk_read_ahead_bytes(const struct kernel_fds *machine, int mount_fd);
