/*
 * A library to preload, which numbers a program's calls that change a file and upsets one of them.
 *
 * UPSET_AT is its number, and UPSET_HOW one of:
 *   kill, term  the signal comes before the call
 *   stop        the program stops before the call, and makes it when it is continued
 *   tear        half of the call's bytes are written, and then the program is killed
 *   fail        the call fails with EIO
 *   fail-on     so do all later ones
 *   fill        a write puts half of its bytes, and the next call fails with ENOSPC
 * UPSET_LOG names a file that gets a line for each call: its name, path, offset and length.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* The kernel copies one at once, so no kill tears it. */
#define SUPERBLOCK_BYTES 1024

static long n_calls;

static bool is_how(const char *how)
{
	return strcmp(getenv("UPSET_HOW") ?: "", how) == 0;
}

static void log_call(const char *name, int fd, const char *path, off64_t offset, size_t n_bytes)
{
	const char *log_path = getenv("UPSET_LOG");
	char link[32], target[PATH_MAX] = "";
	FILE *log = log_path ? fopen(log_path, "ae") : NULL;

	if (!log)
		return;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (!path && readlink(link, target, sizeof(target) - 1) < 0)
		abort();
	fprintf(log, "%s\t%s\t%lld\t%zu\n", name, path ?: target, (long long)offset, n_bytes);
	fclose(log);
}

/* False if the call is to fail. May shorten it. */
static bool allow(const char *name, int fd, const char *path, off64_t offset, size_t *n_bytes)
{
	long past = ++n_calls - strtol(getenv("UPSET_AT") ?: "1000000", NULL, 10);

	log_call(name, fd, path, offset, n_bytes ? *n_bytes : 0);
	if (past == 0 && n_bytes &&
	    ((is_how("tear") && *n_bytes > SUPERBLOCK_BYTES) || is_how("fill"))) {
		*n_bytes /= 2;
		return true;
	}
	if ((past == 0 && is_how("kill")) || (past >= 0 && is_how("tear")))
		raise(SIGKILL);
	if (past == 0 && is_how("term"))
		raise(SIGTERM);
	if (past == 0 && is_how("stop"))
		raise(SIGSTOP);
	errno = is_how("fill") ? ENOSPC : EIO;
	return !((past == 0 && is_how("fail")) || (past >= 0 && is_how("fail-on")) ||
		 (past == 1 && is_how("fill")));
}

ssize_t write(int fd, const void *bytes, size_t n_bytes)
{
	if (fd > STDERR_FILENO && lseek(fd, 0, SEEK_CUR) >= 0 &&
	    !allow("write", fd, NULL, lseek(fd, 0, SEEK_CUR), &n_bytes))
		return -1;
	return REAL(write)(fd, bytes, n_bytes);
}

ssize_t pwrite64(int fd, const void *bytes, size_t n_bytes, off64_t offset)
{
	return allow("write", fd, NULL, offset, &n_bytes)
		       ? REAL(pwrite64)(fd, bytes, n_bytes, offset)
		       : -1;
}

int fallocate64(int fd, int mode, off64_t offset, off64_t n_bytes)
{
	return allow("fallocate", fd, NULL, offset, NULL)
		       ? REAL(fallocate64)(fd, mode, offset, n_bytes)
		       : -1;
}

int ftruncate64(int fd, off64_t n_bytes)
{
	return allow("truncate", fd, NULL, n_bytes, NULL) ? REAL(ftruncate64)(fd, n_bytes) : -1;
}

int fsync(int fd)
{
	/* libext2fs also syncs what it only reads. */
	if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_DIRECTORY)) == O_RDONLY)
		return 0;
	/* No test cuts the power, so none needs to wait for the disk. */
	return allow("fsync", fd, NULL, 0, NULL) ? 0 : -1;
}

int fchown(int fd, uid_t owner, gid_t group)
{
	return allow("chown", fd, NULL, 0, NULL) ? REAL(fchown)(fd, owner, group) : -1;
}

int unlink(const char *path)
{
	return allow("unlink", -1, path, 0, NULL) ? REAL(unlink)(path) : -1;
}

int rename(const char *from, const char *to)
{
	return allow("rename", -1, to, 0, NULL) ? REAL(rename)(from, to) : -1;
}

int renameat(int from_fd, const char *from, int to_fd, const char *to)
{
	return allow("rename", -1, to, 0, NULL) ? REAL(renameat)(from_fd, from, to_fd, to) : -1;
}
