/*
 * What glibc has, and musl lacks or does differently. base/util.h includes this for musl. The
 * macros lead to other names, so that nothing clashes when musl gains one of the functions.
 */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef STATX_BASIC_STATS
#include <linux/stat.h>
#endif

/* POSIX's basename(), which is musl's, may write to the path and gives "." for an empty one. */
char *libc_basename(const char *path);
void libc_closefrom(int first_fd);
/* musl's execvp() does not hand a script without "#!" to the shell. */
int libc_execvp(const char *file, char *const *words);
/* musl's getopt_long() stops at the operand "-", even if it was asked to return operands. */
int libc_getopt_long(int argc, char *const *argv, const char *letters, const struct option *options,
		     int *ret_index);
/* musl's sysconf() counts only the CPUs that the caller may run on. */
long libc_count_cpus(void);
int libc_scandirat(int dir_fd, const char *path, struct dirent ***ret,
		   int (*filter)(const struct dirent *),
		   int (*compare)(const struct dirent **, const struct dirent **));
/* musl's sched_getscheduler() always fails. */
int libc_sched_getscheduler(pid_t pid);
int libc_statx(int dir_fd, const char *path, int flags, unsigned mask, struct statx *ret);

#ifndef __GLIBC__

/* It declares basename(), and so must come before the macro. */
#include <libgen.h>

#define basename(path) libc_basename(path)
#define closefrom(first_fd) libc_closefrom(first_fd)
#define execvp(file, words) libc_execvp(file, words)
#define getopt_long(...) libc_getopt_long(__VA_ARGS__)
#define scandirat(...) libc_scandirat(__VA_ARGS__)
#define sched_getscheduler(pid) libc_sched_getscheduler(pid)
#define statx(...) libc_statx(__VA_ARGS__)
#define sysconf(name) ((name) == _SC_NPROCESSORS_CONF ? libc_count_cpus() : sysconf(name))

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
	({                                                                                         \
		long retried;                                                                      \
		while ((retried = (call)) == -1 && errno == EINTR)                                 \
			;                                                                          \
		retried;                                                                           \
	})
#endif

#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_ENCRYPTED 0x800
#define STATX_ATTR_AUTOMOUNT 0x1000
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

#endif
