/* The kernel's own counts of bytes read from disks, which cost nothing to keep. */
#pragma once

#include "base/util.h"

#define BLOCK_DEVICES_PATH "/sys/dev/block"
/* In the boot's report, before a device's MAJOR:MINOR: its count when the root was mounted. */
#define EARLIER_READS_KEY "earlier_read_bytes_"

/* Since the kernel's start, by anyone. The device is given as MAJOR:MINOR. */
int count_device_reads(const char *device, uint64_t *ret_bytes);

/* From a process's /proc/PID/io. The children that it has waited for count too. */
int count_process_reads(int io_fd, uint64_t *ret_bytes);
