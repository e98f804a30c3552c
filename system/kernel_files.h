/* Reads small files and folders, such as the kernel's options and counters in /proc and /sys. */
#pragma once

#include <dirent.h>

#include "base/util.h"

#define KERNEL_OPTIONS_PATH "/proc/cmdline"
#define BLOCK_DEVICES_PATH "/sys/dev/block"
/* A key of the boot's status file, followed by MAJOR:MINOR: bytes read before the root's mount. */
#define EARLIER_READS_KEY "earlier_read_bytes_"

/* Both return text of up to 64 KiB for the caller to free, or NULL. */
char *read_small_file(int dir_fd, const char *path);
char *read_kernel_options(void);

/* Opens a folder for readdir(), or returns NULL. */
DIR *open_listing(int dir_fd, const char *path);
void closedirp(DIR **folder);

/* Finds the number after a label that starts a line, as in /proc/meminfo. lines may be NULL. */
int find_labelled_number(const char *lines, const char *label, uint64_t *ret);

/* Bytes read from the device MAJOR:MINOR since the kernel started, by anyone. */
int count_device_reads(const char *device, uint64_t *ret_bytes);

/* Bytes read by a process and the children it has waited for. io_fd is its /proc/PID/io. */
int count_process_reads(int io_fd, uint64_t *ret_bytes);
