/* Makes raw system calls: through syscall() where the C library has it, else in assembly. */
#include "base/syscalls.h"

#include <fcntl.h>
#include <linux/ioprio.h>
#include <linux/mount.h>
#include <linux/openat2.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On 32-bit systems the plain calls take 32-bit offsets and times. */
#ifdef __NR_sendfile64
#define NR_SENDFILE __NR_sendfile64
#define NR_CLOCK_GETTIME __NR_clock_gettime64
#else
#define NR_SENDFILE __NR_sendfile
#define NR_CLOCK_GETTIME __NR_clock_gettime
#endif

/* Arguments that are left out are zero. */
#define CALL(number, ...) call(number, (const long[6]){ __VA_ARGS__ })

static long call(long number, const long a[6])
{
#if !defined(__KLIBC__)
	long result = syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);

	return result < 0 ? -errno : result;
#elif defined(__x86_64__)
	register long r10 __asm__("r10") = a[3], r8 __asm__("r8") = a[4], r9 __asm__("r9") = a[5];

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#elif defined(__aarch64__)
	register long x0 __asm__("x0") = a[0], x1 __asm__("x1") = a[1], x2 __asm__("x2") = a[2];
	register long x3 __asm__("x3") = a[3], x4 __asm__("x4") = a[4], x5 __asm__("x5") = a[5];
	register long x8 __asm__("x8") = number;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return x0;
#elif defined(__ARM_EABI__) && defined(__ARMEL__)
	register long r0 __asm__("r0") = a[0], r1 __asm__("r1") = a[1], r2 __asm__("r2") = a[2];
	register long r3 __asm__("r3") = a[3], r4 __asm__("r4") = a[4], r5 __asm__("r5") = a[5];

	/* The number goes in r7, which is Thumb's frame pointer and so must be saved by hand. */
	__asm__ volatile("mov ip, r7; mov r7, %[number]; svc 0; mov r7, ip"
			 : "+r"(r0)
			 : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), [number] "r"(number)
			 : "ip", "memory");
	return r0;
#elif defined(__riscv) && __riscv_xlen == 64
	register long a0 __asm__("a0") = a[0], a1 __asm__("a1") = a[1], a2 __asm__("a2") = a[2];
	register long a3 __asm__("a3") = a[3], a4 __asm__("a4") = a[4], a5 __asm__("a5") = a[5];
	register long a7 __asm__("a7") = number;

	__asm__ volatile("ecall"
			 : "+r"(a0)
			 : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5), "r"(a7)
			 : "memory");
	return a0;
#elif defined(__i386__)
	const long *cursor = a;

	/* The last argument goes in ebp, which may be the frame pointer and so is saved by hand. */
	__asm__ volatile(
		"push %%ebp; mov 20(%%ebx), %%ebp; mov (%%ebx), %%ebx; int $0x80; pop %%ebp"
		: "+a"(number), "+b"(cursor)
		: "c"(a[1]), "d"(a[2]), "S"(a[3]), "D"(a[4])
		: "memory");
	return number;
#else
#error "no system-call shim for this architecture"
#endif
}

#if defined(__KLIBC__) && _BITSIZE == 32
/* klibc 2.0.12 declares openat(), but its 32-bit library lacks it. */
int openat(int dir_fd, const char *path, int flags, ...)
{
	va_list rest;
	int fd;

	va_start(rest, flags);
	fd = CALL(__NR_openat, dir_fd, (long)path, flags | O_LARGEFILE,
		  (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0);
	va_end(rest);
	if (fd < 0)
		errno = -fd;
	return fd < 0 ? -1 : fd;
}
#endif

int sys_open_resolving(int dir_fd, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = resolve };
	int fd = -EAGAIN;

	/* A 32-bit kernel needs O_LARGEFILE for files of 2 GiB, but refuses it with O_PATH. */
	if (!(flags & O_PATH))
		how.flags |= O_LARGEFILE;
	/* A path with ".." gives EAGAIN if anything is renamed or mounted during the lookup. */
	for (int attempt = 0; fd == -EAGAIN && attempt < 16; attempt++)
		fd = CALL(__NR_openat2, dir_fd, (long)path, (long)&how, sizeof(how));
	return fd;
}

int sys_fadvise(int fd, uint64_t offset_bytes, uint32_t length_bytes, int advice)
{
#ifdef __NR_arm_fadvise64_64
	/* The advice comes second, so that each 64-bit value fills an even pair of registers. */
	return CALL(__NR_arm_fadvise64_64, fd, advice, offset_bytes, offset_bytes >> 32,
		    length_bytes, 0);
#elif defined(__NR_fadvise64_64)
	return CALL(__NR_fadvise64_64, fd, offset_bytes, offset_bytes >> 32, length_bytes, 0,
		    advice);
#else
	_Static_assert(sizeof(long) == sizeof(offset_bytes), "an offset must fit one register");
	return CALL(__NR_fadvise64, fd, offset_bytes, length_bytes, advice);
#endif
}

long sys_sendfile(int to_fd, int from_fd, uint64_t *offset_bytes, size_t length_bytes)
{
	return CALL(NR_SENDFILE, to_fd, from_fd, (long)offset_bytes, length_bytes);
}

int sys_set_idle_io_priority(void)
{
	return CALL(__NR_ioprio_set, IOPRIO_WHO_PROCESS, 0,
		    IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0));
}

int sys_fallocate(int fd, uint64_t length_bytes)
{
	/* A 32-bit system takes the offset and the length in two registers each. */
	if (sizeof(long) < sizeof(length_bytes))
		return CALL(__NR_fallocate, fd, 0, 0, 0, length_bytes, length_bytes >> 32);
	return CALL(__NR_fallocate, fd, 0, 0, length_bytes);
}

int sys_syncfs(int fd)
{
	return CALL(__NR_syncfs, fd);
}

long sys_count_blocks_read(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_inblock;
}

int sys_inotify_init(void)
{
	return CALL(__NR_inotify_init1, O_NONBLOCK);
}

bool sys_is_mount_root(const char *path)
{
	/* struct statx, on which the C libraries' headers and the kernel's disagree. */
	struct {
		uint32_t mask, block_bytes;
		uint64_t attributes, rest[30];
	} status = { 0 };
	const uint64_t mount_root = 0x2000; /* STATX_ATTR_MOUNT_ROOT */

	CALL(__NR_statx, AT_FDCWD, (long)path, 0, 0, (long)&status);
	return status.attributes & mount_root;
}

int sys_reconfigure(int mount_fd, const char *flag, const char *key, const char *value)
{
	AUTO_CLOSE int fd = CALL(__NR_fspick, mount_fd, (long)"", FSPICK_EMPTY_PATH);

	if (fd < 0)
		return fd;
	return CALL(__NR_fsconfig, fd, FSCONFIG_SET_FLAG, (long)flag)
		       ?: CALL(__NR_fsconfig, fd, FSCONFIG_SET_STRING, (long)key, (long)value)
		       ?: CALL(__NR_fsconfig, fd, FSCONFIG_CMD_RECONFIGURE);
}

int sys_set_mount_read_only(int mount_fd, bool read_only)
{
	struct mount_attr change = { .attr_set = read_only ? MOUNT_ATTR_RDONLY : 0,
				     .attr_clr = read_only ? 0 : MOUNT_ATTR_RDONLY };

	return CALL(__NR_mount_setattr, mount_fd, (long)"", AT_EMPTY_PATH, (long)&change,
		    sizeof(change));
}

uint64_t sys_clock_ns(enum sys_clock clock)
{
	struct {
		int64_t seconds, nanoseconds;
	} now = { 0 };

	CALL(NR_CLOCK_GETTIME, clock, (long)&now);
	return now.seconds * 1000000000 + now.nanoseconds;
}
