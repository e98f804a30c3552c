/* The system calls that klibc lacks. They return a negative errno. */
#pragma once

#include "base/util.h"

#define ADVICE_RANDOM 1
#define ADVICE_WILL_NEED 3

int sys_open_resolving(int dir_fd, const char *path, int flags, uint64_t resolve);
int sys_fadvise(int fd, uint64_t offset_bytes, uint32_t length_bytes, int advice);
long sys_sendfile(int to_fd, int from_fd, uint64_t *offset_bytes, size_t length_bytes);
int sys_set_idle_io_priority(void);
int sys_fallocate(int fd, uint64_t length_bytes);
int sys_syncfs(int fd);
int sys_inotify_init(void); /* its reads do not block */

/* Grows when this process starts a read from a disk, if the kernel keeps that count. */
long sys_count_blocks_read(void);

/* False for a plain folder, even if it is this process's root. */
bool sys_is_mount_root(const char *path);

/* Sets a flag and an option of the file system that is mounted there, in one step. */
int sys_reconfigure(int mount_fd, const char *flag, const char *key, const char *value);
int sys_set_mount_read_only(int mount_fd, bool read_only);

enum sys_clock {
	SYS_CLOCK_UPTIME = 1,
	SYS_CLOCK_CPU = 2, /* the CPU time of this process */
};

uint64_t sys_clock_ns(enum sys_clock clock);

static inline uint64_t sys_uptime_ms(void)
{
	return sys_clock_ns(SYS_CLOCK_UPTIME) / 1000000;
}
