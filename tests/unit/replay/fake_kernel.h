/* Replaces a replay's system calls, so that a test chooses their results and sees each read. */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "tests/unit/unit.h"

#define MAX_LOGGED_READS 1024

struct logged_read {
	uint64_t inode, offset_bytes, length_bytes;
	unsigned n_awaited_before;
};

static struct kernel {
	int page_bytes;
	int open_error, read_error; /* for listed files */
	bool refuses_noatime, has_all_cached, is_short_of_memory;
	uint64_t max_sent_bytes; /* by one sendfile(); 0 for no limit */
	uint64_t uptime_s, cpu_s;
	unsigned n_started, n_awaited, most_in_flight, n_unaligned, n_idle_priorities;
	uint64_t sent_bytes;
} kernel;

static struct logged_read logged_reads[MAX_LOGGED_READS];

int getpagesize(void)
{
	return kernel.page_bytes ?: (int)(4 * KIB);
}

int getrusage(RUSAGE_WHO who UNUSED, struct rusage *usage)
{
	*usage = (struct rusage){ .ru_inblock = kernel.has_all_cached ? 0 : kernel.n_started };
	return 0;
}

int sysinfo(struct sysinfo *info)
{
	*info = (struct sysinfo){ .totalram = 100, .freeram = kernel.is_short_of_memory ? 1 : 90 };
	return 0;
}

static int refusal_of_open(const char *path, const uint64_t *flags)
{
	if (strcmp(path, "/") == 0 || strcmp(path, "/usr") == 0)
		return 0;
	return kernel.open_error ?: kernel.refuses_noatime && (*flags & O_NOATIME) ? EPERM : 0;
}

static long fake_fadvise(int fd, uint64_t offset_bytes, uint64_t length_bytes)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	assert_true(kernel.n_started < MAX_LOGGED_READS);
	logged_reads[kernel.n_started++] =
		(struct logged_read){ status.st_ino, offset_bytes, length_bytes, kernel.n_awaited };
	kernel.most_in_flight = MAX(kernel.most_in_flight, kernel.n_started - kernel.n_awaited);
	kernel.n_unaligned += (offset_bytes | length_bytes) % getpagesize() != 0;
	return 0;
}

static long fake_sendfile(int from_fd, uint64_t *offset_bytes, uint64_t length_bytes)
{
	uint64_t n_bytes = MIN(length_bytes, kernel.max_sent_bytes ?: UINT64_MAX);

	assert_true(fcntl(from_fd, F_GETFD) >= 0);
	kernel.n_awaited += n_bytes == length_bytes;
	errno = kernel.read_error;
	if (kernel.read_error)
		return -1;
	*offset_bytes += n_bytes;
	kernel.sent_bytes += n_bytes;
	return n_bytes;
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	va_list rest;
	void *a[6];

	va_start(rest, number);
	for (size_t i = 0; i < N_ELEMENTS(a); i++)
		a[i] = va_arg(rest, void *);
	va_end(rest);
	switch (number) {
	case SYS_fadvise64:
		return fake_fadvise((long)a[0], (long)a[1], (long)a[2]);
	case SYS_sendfile:
		return fake_sendfile((long)a[1], a[2], (long)a[3]);
	case SYS_ioprio_set:
		kernel.n_idle_priorities++;
		return 0;
	case SYS_clock_gettime:
		*(int64_t *)a[1] = (long)a[0] == SYS_CLOCK_CPU ? kernel.cpu_s : kernel.uptime_s;
		return 0;
	case SYS_openat2:
		errno = refusal_of_open(a[1], a[2]);
		if (errno)
			return -1;
	}
	return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
