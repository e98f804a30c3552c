/*
 * A simulated disk for nbdkit: serves a file as slowly as a disk model says.
 *
 * The model runs on a timeline of its own, the host's clock divided by the stretch. A queued read
 * starts at the moment the model finished the one before, however late the host wakes a thread,
 * so a busy host adds no disk time and misses no rotation.
 *
 * The log has one line a request, with times in nanoseconds of the host's CLOCK_MONOTONIC:
 *	ARRIVAL START END read|write|flush|mark|error|stall OFFSET LENGTH SEEK
 * A stalled read gets a second line, as a read, when it is served.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NBDKIT_API_VERSION 2
#define THREAD_MODEL NBDKIT_THREAD_MODEL_PARALLEL
#include <nbdkit-plugin.h>

#include "blocklist/disk_model.h"

#define NSEC_IN_SEC 1000000000ULL
#define MARK_AREA_BYTES 65536
#define STALL_POLL_NSEC 50000000
#define SLOW_READ_SEC 2

struct range {
	uint64_t offset, length;
	struct range *next;
};

/* Lives on the stack of the thread that waits for it. Times are on the model's timeline. */
struct request {
	const char *kind;
	struct disk_read read;
	uint64_t start_nsec;
	uint64_t end_nsec;
	bool seek;
	bool started;
	pthread_cond_t on_start;
	struct request *next;
};

/* nbdkit passes no context to a plugin's callbacks, so the one disk is a global. */
static struct {
	const struct disk_model *model; /* NULL for the instant disk */
	double stretch;
	int64_t marks_offset;
	int fd;
	int log_fd;
	uint64_t epoch_nsec;

	struct range *failing, *stalling, *slow;
	struct range *breaking, *garbling; /* of the writes' numbers */
	struct range *broken, *spoiling, *garbled;
	uint64_t n_writes, n_garbled_writes;
	const char *stall_path;
	int writes_fd;

	pthread_mutex_t lock;
	struct disk_head head;
	uint64_t free_nsec[DISK_QUEUE_DEPTH]; /* when each parallel slot is free */
	struct request *waiting;	      /* in order of arrival */
} disk = {
	.stretch = 1,
	.marks_offset = -1,
	.fd = -1,
	.log_fd = -1,
	.writes_fd = -1,
	.lock = PTHREAD_MUTEX_INITIALIZER,
};

static uint64_t host_now_nsec(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NSEC_IN_SEC + (uint64_t)now.tv_nsec;
}

static uint64_t model_now_nsec(void)
{
	return (uint64_t)((double)(host_now_nsec() - disk.epoch_nsec) / disk.stretch);
}

static uint64_t to_host_nsec(uint64_t model_nsec)
{
	return disk.epoch_nsec + (uint64_t)((double)model_nsec * disk.stretch);
}

static uint64_t later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static void sleep_until(uint64_t model_nsec)
{
	uint64_t nsec = to_host_nsec(model_nsec);
	struct timespec until = { (time_t)(nsec / NSEC_IN_SEC), (long)(nsec % NSEC_IN_SEC) };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		continue;
}

static void log_request(const struct request *request)
{
	if (disk.log_fd < 0)
		return;
	dprintf(disk.log_fd, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %s %" PRIu64 " %" PRIu64 " %d\n",
		to_host_nsec(request->read.arrival_nsec), to_host_nsec(request->start_nsec),
		to_host_nsec(request->end_nsec), request->kind, request->read.offset,
		request->read.length, request->seek);
}

static void log_free_request(const char *kind, uint64_t offset, uint64_t length)
{
	uint64_t now = model_now_nsec();
	struct request request = {
		.kind = kind, .read = { offset, length, now }, .start_nsec = now, .end_nsec = now
	};

	log_request(&request);
}

static uint64_t *earliest_slot(void)
{
	uint64_t *slot = &disk.free_nsec[0];

	for (uint32_t i = 1; i < disk.model->n_parallel; i++)
		if (disk.free_nsec[i] < *slot)
			slot = &disk.free_nsec[i];
	return slot;
}

/* Takes the model's choice off the queue, from the reads that had arrived by start_nsec. */
static struct request *take_next(uint64_t start_nsec)
{
	struct request **links[DISK_QUEUE_DEPTH] = { &disk.waiting };
	struct disk_read reads[DISK_QUEUE_DEPTH] = { disk.waiting->read };
	struct request **link = &disk.waiting->next;
	struct request *request;
	size_t n = 1;

	for (; *link && n < DISK_QUEUE_DEPTH && (*link)->read.arrival_nsec <= start_nsec; n++) {
		links[n] = link;
		reads[n] = (*link)->read;
		link = &(*link)->next;
	}

	link = links[disk_next_read(disk.model, &disk.head, reads, n, start_nsec)];
	request = *link;
	*link = request->next;
	return request;
}

/* Starts every read that the model would have started by now_nsec. Needs the lock. */
static void catch_up(uint64_t now_nsec)
{
	while (disk.waiting) {
		uint64_t *slot = earliest_slot();
		uint64_t start_nsec = later(*slot, disk.waiting->read.arrival_nsec);
		struct request *request;
		struct disk_cost cost;

		if (start_nsec > now_nsec)
			return;

		request = take_next(start_nsec);
		cost = disk_read_cost(disk.model, &disk.head, &request->read, start_nsec);
		disk.head = cost.head;
		*slot = start_nsec + cost.total_nsec;

		request->start_nsec = start_nsec;
		request->end_nsec = *slot;
		request->seek = cost.seek;
		request->started = true;
		log_request(request);
		pthread_cond_signal(&request->on_start);
	}
}

/* Whoever holds a slot hands it on, so the waiting threads need no timers. */
static void finish(const struct request *request)
{
	sleep_until(request->end_nsec);
	pthread_mutex_lock(&disk.lock);
	catch_up(later(model_now_nsec(), request->end_nsec));
	pthread_mutex_unlock(&disk.lock);
}

static void delay_read(uint64_t offset, uint64_t length)
{
	struct request request = { .kind = "read", .on_start = PTHREAD_COND_INITIALIZER };
	struct request **link = &disk.waiting;

	pthread_mutex_lock(&disk.lock);
	request.read = (struct disk_read){ offset, length, model_now_nsec() };
	while (*link)
		link = &(*link)->next;
	*link = &request;

	catch_up(request.read.arrival_nsec);
	while (!request.started)
		pthread_cond_wait(&request.on_start, &disk.lock);
	pthread_mutex_unlock(&disk.lock);

	pthread_cond_destroy(&request.on_start);
	finish(&request);
}

static void delay_flush(void)
{
	struct request request = { .kind = "flush" };
	uint64_t *slot;

	pthread_mutex_lock(&disk.lock);
	request.read.arrival_nsec = model_now_nsec();
	catch_up(request.read.arrival_nsec);

	slot = earliest_slot();
	request.start_nsec = later(*slot, request.read.arrival_nsec);
	request.end_nsec = request.start_nsec + disk_flush_nsec(disk.model);
	*slot = request.end_nsec;
	log_request(&request);
	pthread_mutex_unlock(&disk.lock);

	finish(&request);
}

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
		log_free_request("stall", offset, length);
	while (is_stalled(offset, length))
		if (nbdkit_nanosleep(0, STALL_POLL_NSEC) < 0)
			return -1;
	if (touches(disk.slow, offset, length) && nbdkit_nanosleep(SLOW_READ_SEC, 0) < 0)
		return -1;
	if (!touches(disk.failing, offset, length))
		return 0;
	log_free_request("error", offset, length);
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
		log_free_request("mark", offset, count);
	else if (disk.model)
		delay_read(offset, count);
	else
		log_free_request("read", offset, count);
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

	log_free_request(fails ? "error" : "write", offset, count);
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
	if (disk.model)
		delay_flush();
	else
		log_free_request("flush", 0, 0);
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

static int set_model(const char *name)
{
	disk.model = disk_model_find(name);
	if (disk.model || strcmp(name, "instant") == 0)
		return 0;
	nbdkit_error("model is hdd, emmc, ssd or instant, not '%s'", name);
	return -1;
}

static int set_stretch(const char *text)
{
	char *end;

	disk.stretch = strtod(text, &end);
	if (*end == '\0' && disk.stretch >= 0.001 && disk.stretch <= 1000)
		return 0;
	nbdkit_error("stretch is a factor from 0.001 to 1000, not '%s'", text);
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
		return set_model(value);
	if (strcmp(key, "stretch") == 0)
		return set_stretch(value);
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
	disk.epoch_nsec = host_now_nsec();
	return 0;
}

static void simdisk_load(void)
{
	disk.model = disk_model_find("hdd");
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
