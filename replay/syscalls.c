#include "replay/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/ioprio.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

static long call(long number, long a, long b, long c, long d)
{
#if !defined(__KLIBC__)
	long result = syscall(number, a, b, c, d);

	return result < 0 ? -errno : result;
#elif defined(__x86_64__)
	register long r10 __asm__("r10") = d;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10)
			 : "rcx", "r11", "memory");
	return number;
#else
#error "no system-call shim for this architecture"
#endif
}

int sys_open_resolving(int dir_fd, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = resolve };
	int fd = -EAGAIN;

	/* The kernel gives up on a path with ".." if anything is renamed or mounted meanwhile. */
	for (int attempt = 0; fd == -EAGAIN && attempt < 8; attempt++)
		fd = call(__NR_openat2, dir_fd, (long)path, (long)&how, sizeof(how));
	return fd;
}

int sys_fadvise(int fd, uint64_t offset_bytes, uint32_t length_bytes, int advice)
{
	return call(__NR_fadvise64, fd, offset_bytes, length_bytes, advice);
}

long sys_sendfile(int to_fd, int from_fd, uint64_t *offset_bytes, size_t length_bytes)
{
	return call(__NR_sendfile, to_fd, from_fd, (long)offset_bytes, length_bytes);
}

int sys_set_idle_io_priority(void)
{
	return call(__NR_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0),
		    0);
}

uint64_t sys_clock_ns(enum sys_clock clock)
{
	struct {
		int64_t seconds, nanoseconds;
	} now = { 0 };

	call(__NR_clock_gettime, clock, (long)&now, 0, 0);
	return now.seconds * 1000000000 + now.nanoseconds;
}
