/* The kernel's own counts of bytes read from disks, which cost nothing to keep. */
#pragma once

#include <sys/types.h>

#include "blocklist/util.h"

/* Since the kernel's start, by anyone. */
int count_device_reads(dev_t device, uint64_t *ret_bytes);

/* From a process's /proc/PID/io. The children that it has waited for count too. */
int count_process_reads(int io_fd, uint64_t *ret_bytes);
