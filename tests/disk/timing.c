/*
 * The model runs on a timeline of its own, the host's clock divided by the stretch. A queued read
 * starts at the moment the model finished the one before, however late the host wakes a thread,
 * so a busy host adds no disk time and misses no rotation.
 *
 * The log has one line a request, with times in nanoseconds of the host's CLOCK_MONOTONIC:
 *	ARRIVAL START END read|write|flush|mark|error|stall OFFSET LENGTH SEEK
 * A stalled read gets a second line, as a read, when it is served.
 */
#include "tests/disk/timing.h"

#include <errno.h>
#include <inttypes.h>
#include <nbdkit-plugin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "blocklist/disk_model.h"

#define NSEC_IN_SEC 1000000000ULL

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

static struct {
	const struct disk_model *model; /* NULL for the instant disk */
	double stretch;
	int log_fd;
	uint64_t epoch_nsec;

	pthread_mutex_t lock;
	struct disk_head head;
	uint64_t free_nsec[DISK_QUEUE_DEPTH]; /* when each parallel slot is free */
	struct request *waiting;	      /* in order of arrival */
} disk = { .stretch = 1, .lock = PTHREAD_MUTEX_INITIALIZER };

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

void timing_log_free(const char *kind, uint64_t offset, uint64_t length)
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

void timing_delay_read(uint64_t offset, uint64_t length)
{
	struct request request = { .kind = "read", .on_start = PTHREAD_COND_INITIALIZER };
	struct request **link = &disk.waiting;

	if (!disk.model)
		return timing_log_free("read", offset, length);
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

void timing_delay_flush(void)
{
	struct request request = { .kind = "flush" };
	uint64_t *slot;

	if (!disk.model)
		return timing_log_free("flush", 0, 0);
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

int timing_set_model(const char *name)
{
	disk.model = disk_model_find(name);
	if (disk.model || strcmp(name, "instant") == 0)
		return 0;
	nbdkit_error("model is hdd, emmc, ssd or instant, not '%s'", name);
	return -1;
}

int timing_set_stretch(const char *text)
{
	char *end;

	disk.stretch = strtod(text, &end);
	if (*end == '\0' && disk.stretch >= 0.001 && disk.stretch <= 1000)
		return 0;
	nbdkit_error("stretch is a factor from 0.001 to 1000, not '%s'", text);
	return -1;
}

void timing_start(int log_fd)
{
	disk.log_fd = log_fd;
	disk.epoch_nsec = host_now_nsec();
}
