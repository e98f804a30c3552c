/* A simulated disk for nbdkit: serves a file as slowly as a disk model says, and with faults. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NBDKIT_API_VERSION 2
#define THREAD_MODEL NBDKIT_THREAD_MODEL_PARALLEL
#include <nbdkit-plugin.h>

#include "tests/disk/timing.h"

#define MARK_AREA_BYTES 65536
#define STALL_POLL_NSEC 50000000
#define SLOW_READ_SEC 2

struct range {
	uint64_t offset, length;
	struct range *next;
};

/* nbdkit passes no context to a plugin's callbacks, so the one disk is a global. */
static struct {
	int64_t marks_offset;
	int fd;
	int log_fd;

	struct range *failing, *stalling, *slow;
	struct range *breaking, *garbling; /* of the writes' numbers */
	struct range *broken, *spoiling, *garbled;
	uint64_t n_writes, n_garbled_writes;
	const char *stall_path;
	int writes_fd;

	pthread_mutex_t lock;
} disk = {
	.marks_offset = -1,
	.fd = -1,
	.log_fd = -1,
	.writes_fd = -1,
	.lock = PTHREAD_MUTEX_INITIALIZER,
};

static bool is_mark(uint64_t offset)
{
	return disk.marks_offset >= 0 && offset - (uint64_t)disk.marks_offset < MARK_AREA_BYTES;
}

static int check_transfer(ssize_t done, uint32_t count)
{
	if (done == (ssize_t)count)
		return 0;
	if (done >= 0)
		errno = EIO;
	nbdkit_error("cannot reach the disk's file: %m");
	return -1;
}

static bool touches(const struct range *range, uint64_t offset, uint64_t length)
{
	for (; range; range = range->next)
		if (offset < range->offset + range->length && range->offset < offset + length)
			return true;
	return false;
}

static bool is_stalled(uint64_t offset, uint64_t length)
{
	return touches(disk.stalling, offset, length) && access(disk.stall_path, F_OK) == 0;
}

/* Outside the model, so that the rest of the disk goes on working. */
static int suffer_faults(uint64_t offset, uint64_t length)
{
	if (is_stalled(offset, length))
		timing_log_free("stall", offset, length);
	while (is_stalled(offset, length))
		if (nbdkit_nanosleep(0, STALL_POLL_NSEC) < 0)
			return -1;
	if (touches(disk.slow, offset, length) && nbdkit_nanosleep(SLOW_READ_SEC, 0) < 0)
		return -1;
	if (!touches(disk.failing, offset, length))
		return 0;
	timing_log_free("error", offset, length);
	errno = EIO;
	return -1;
}

static int keep_write(const void *buffer, uint32_t count, uint64_t offset)
{
	int r;

	pthread_mutex_lock(&disk.lock);
	dprintf(disk.writes_fd, "%" PRIu64 " %" PRIu32 "\n", offset, count);
	r = check_transfer(write(disk.writes_fd, buffer, count), count);
	pthread_mutex_unlock(&disk.lock);
	return r;
}

static int simdisk_pread(void *handle, void *buffer, uint32_t count, uint64_t offset,
			 uint32_t flags)
{
	(void)handle;
	(void)flags;
	if (suffer_faults(offset, count) < 0)
		return -1;
	if (check_transfer(pread(disk.fd, buffer, count, (off_t)offset), count) < 0)
		return -1;

	if (is_mark(offset))
		timing_log_free("mark", offset, count);
	else
		timing_delay_read(offset, count);
	return 0;
}

static int push_range(struct range **ranges, uint64_t offset, uint64_t length)
{
	struct range *range = malloc(sizeof(*range));

	if (!range) {
		nbdkit_error("out of memory");
		return -1;
	}
	*range = (struct range){ offset, length, *ranges };
	*ranges = range;
	return 0;
}

static int write_rubbish(uint32_t count, uint64_t offset)
{
	char *rubbish = malloc(count);
	int r;

	if (!rubbish)
		return -1;
	memset(rubbish, 'X', count);
	r = check_transfer(pwrite(disk.fd, rubbish, count, (off_t)offset), count);
	free(rubbish);
	return r;
}

static int simdisk_pwrite(void *handle, const void *buffer, uint32_t count, uint64_t offset,
			  uint32_t flags)
{
	bool fails, is_garbled;

	(void)handle;
	(void)flags;
	pthread_mutex_lock(&disk.lock);
	/* The guest tries a failed write again, so the fault must stay with the blocks. */
	if (touches(disk.breaking, disk.n_writes, 1))
		push_range(&disk.broken, offset, count);
	fails = touches(disk.broken, offset, count);
	is_garbled = fails ? touches(disk.spoiling, offset, count)
			   : touches(disk.garbled, offset, count) &&
				     touches(disk.garbling, disk.n_garbled_writes++, 1);
	disk.n_writes++;
	pthread_mutex_unlock(&disk.lock);

	timing_log_free(fails ? "error" : "write", offset, count);
	if (is_garbled && write_rubbish(count, offset) < 0)
		return -1;
	if (fails || is_garbled) {
		errno = EIO;
		return -fails;
	}
	if (disk.writes_fd >= 0 && keep_write(buffer, count, offset) < 0)
		return -1;
	return check_transfer(pwrite(disk.fd, buffer, count, (off_t)offset), count);
}

/* The file is scratch space, so a flush costs model time but never syncs the host's disk. */
static int simdisk_flush(void *handle, uint32_t flags)
{
	(void)handle;
	(void)flags;
	if (disk.writes_fd >= 0 && keep_write("", 0, 0) < 0)
		return -1;
	timing_delay_flush();
	return 0;
}

static int open_file(const char *path, int flags, int *ret_fd)
{
	*ret_fd = open(path, flags | O_CLOEXEC, 0644);
	if (*ret_fd >= 0)
		return 0;
	nbdkit_error("cannot open %s: %m", path);
	return -1;
}

static int add_range(struct range **ranges, const char *text)
{
	char *end;
	uint64_t offset = strtoull(text, &end, 10), length = 0;

	if (*end == '+')
		length = strtoull(end + 1, &end, 10);
	if (*end != '\0' || length == 0) {
		nbdkit_error("a range is OFFSET+LENGTH, not '%s'", text);
		return -1;
	}
	return push_range(ranges, offset, length);
}

static int simdisk_config(const char *key, const char *value)
{
	if (strcmp(key, "file") == 0)
		return open_file(value, O_RDWR, &disk.fd);
	if (strcmp(key, "log") == 0)
		return open_file(value, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, &disk.log_fd);
	if (strcmp(key, "model") == 0)
		return timing_set_model(value);
	if (strcmp(key, "stretch") == 0)
		return timing_set_stretch(value);
	if (strcmp(key, "marks") == 0)
		return nbdkit_parse_int64_t(key, value, &disk.marks_offset);
	if (strcmp(key, "fail") == 0)
		return add_range(&disk.failing, value);
	if (strcmp(key, "slow") == 0)
		return add_range(&disk.slow, value);
	if (strcmp(key, "stall") == 0)
		return add_range(&disk.stalling, value);
	if (strcmp(key, "break_writes") == 0)
		return add_range(&disk.breaking, value);
	if (strcmp(key, "garble_writes") == 0)
		return add_range(&disk.garbling, value);
	if (strcmp(key, "garble") == 0)
		return add_range(&disk.garbled, value);
	if (strcmp(key, "spoil") == 0)
		return add_range(&disk.spoiling, value);
	if (strcmp(key, "while") == 0) {
		disk.stall_path = value;
		return 0;
	}
	if (strcmp(key, "writes") == 0)
		return open_file(value, O_WRONLY | O_CREAT | O_TRUNC, &disk.writes_fd);
	nbdkit_error("unknown parameter '%s'", key);
	return -1;
}

static int simdisk_config_complete(void)
{
	if (disk.fd < 0) {
		nbdkit_error("file=FILE is required");
		return -1;
	}
	if (disk.stalling && !disk.stall_path) {
		nbdkit_error("stall=RANGE needs while=FILE");
		return -1;
	}
	timing_start(disk.log_fd);
	return 0;
}

static void simdisk_load(void)
{
	timing_set_model("hdd");
}

static void *simdisk_open(int readonly)
{
	(void)readonly;
	return NBDKIT_HANDLE_NOT_NEEDED;
}

static int64_t simdisk_get_size(void *handle)
{
	(void)handle;
	return lseek(disk.fd, 0, SEEK_END);
}

static struct nbdkit_plugin plugin = {
	.name = "simdisk",
	.longname = "bootwarm's simulated disk",
	.config_help =
		"file=FILE       The disk's contents (required).\n"
		"model=NAME      hdd (default), emmc, ssd or instant.\n"
		"stretch=FACTOR  Multiplies every disk time.\n"
		"log=FILE        Gets one line a request.\n"
		"marks=OFFSET    Reads in the 64 KiB from here are free, and logged as marks.\n"
		"fail=RANGE      Reads that touch OFFSET+LENGTH fail. Ranges add up.\n"
		"slow=RANGE      Such reads take 2 s longer.\n"
		"stall=RANGE     Such reads wait...\n"
		"while=FILE      ...for as long as this file exists.\n"
		"break_writes=FIRST+COUNT   These writes fail, and later ones to their blocks.\n"
		"garble=RANGE    Of the writes here...\n"
		"garble_writes=FIRST+COUNT  ...these succeed, but leave rubbish.\n"
		"spoil=RANGE     A write that fails here leaves rubbish.\n"
		"writes=FILE     Gets each write: a line of OFFSET LENGTH, then the data.\n"
		"                A flush is a write of length 0.",
	.load = simdisk_load,
	.config = simdisk_config,
	.config_complete = simdisk_config_complete,
	.open = simdisk_open,
	.get_size = simdisk_get_size,
	.pread = simdisk_pread,
	.pwrite = simdisk_pwrite,
	.flush = simdisk_flush,
	.errno_is_preserved = 1,
};

NBDKIT_REGISTER_PLUGIN(plugin)
