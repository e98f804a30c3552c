/* Takes over the trace of a boot, and collects it until the boot has ended. */
#include "record/record.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "record/trace_reader.h"
#include "record/waiting.h"

#define DRAIN_INTERVAL_MS 250
#define SAMPLE_INTERVAL_MS 750
/* How long after the default target to wait for a login, which may never come. */
#define LOGIN_WAIT_MS 120000

/* The descriptors that can end a recording, in the order of their poll slots. */
enum cue {
	CUE_GUARD, /* hangs up at the deadline */
	CUE_BOOT,
	CUE_SHUTDOWN,
	N_CUES,
};

static void cues_close(struct pollfd (*cues)[N_CUES])
{
	closep(&(*cues)[CUE_GUARD].fd);
	closep(&(*cues)[CUE_SHUTDOWN].fd);
	/* CUE_BOOT stays open, since its closing is what `done --wait` waits for. */
}

static int cues_open(struct pollfd *cues, struct fault *fault)
{
	int fd = open(GUARD_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	sigset_t endings;

	if (fd < 0 && (errno == ENOENT || errno == ENXIO))
		return fault_set(fault, -ENOENT, "this boot is not being traced");
	if (fd < 0)
		return fault_set(fault, -errno, "cannot take over the trace: %s", strerror(errno));
	cues[CUE_GUARD].fd = fd;
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return fault_set(fault, -EBUSY, "this boot is already being recorded");

	/* SIGTERM stays blocked, so that a shutdown cannot cut short the saving of the list. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	cues[CUE_SHUTDOWN] =
		(struct pollfd){ .fd = signalfd(-1, &endings, SFD_CLOEXEC), .events = POLLIN };
	cues[CUE_BOOT] =
		(struct pollfd){ .fd = open(SIGNAL_FIFO_PATH, O_RDWR | O_NONBLOCK | O_CLOEXEC),
				 .events = POLLIN };
	return 0;
}

/* *busy_ms is the last time at which the boot is known to have been going on. */
static bool has_settled(struct trace_reader *reader, struct page_log *log, uint32_t settle_s,
			uint64_t finished_ms, uint64_t *busy_ms)
{
	uint64_t settle_ms = settle_s * UINT64_C(1000), now_ms = sys_uptime_ms(), quiet_ms;

	if (now_ms < finished_ms + LOGIN_WAIT_MS && waiting_for_login())
		*busy_ms = now_ms;
	/* Decoding takes CPU time from the boot, so it waits until the boot may have settled. */
	if (now_ms < MAX(finished_ms, *busy_ms) + settle_ms)
		return false;
	quiet_ms = trace_reader_quiet_ms(reader, log);
	*busy_ms = now_ms - MIN(now_ms, quiet_ms);
	/* A process that never stops reading would crowd out the boot's own pages. */
	return quiet_ms >= settle_ms || page_log_is_crowded(log);
}

/* Returns how the recording ended, or -EINTR for a boot that never finished. */
static int collect(struct pollfd *cues, struct trace_reader *reader, struct page_log *log,
		   uint32_t settle_s, struct record_result *result)
{
	struct waiting waiting = { 0 };
	uint64_t busy_ms = 0, next_sample_ms = 0;

	for (;;) {
		char signals[64] = "";

		if (sys_uptime_ms() >= next_sample_ms) {
			task_priorities_sample(&reader->background->priorities,
					       trace_reader_now_ms(reader));
			if (!result->finished_ms)
				waiting_sample(&waiting);
			next_sample_ms = sys_uptime_ms() + SAMPLE_INTERVAL_MS;
		}
		trace_reader_drain(reader, log);
		poll(cues, N_CUES, DRAIN_INTERVAL_MS);
		if (read(cues[CUE_BOOT].fd, signals, sizeof(signals) - 1) > 0 &&
		    !result->finished_ms &&
		    (strchr(signals, BOOT_SIGNAL_FINISHED) || strchr(signals, BOOT_SIGNAL_DONE))) {
			result->finished_ms = sys_uptime_ms();
			result->waited_ms = waiting.total_ms;
			log->default_target_ms = trace_reader_now_ms(reader);
		}
		if (strchr(signals, BOOT_SIGNAL_DONE))
			return RECORD_DONE;
		if (cues[CUE_SHUTDOWN].revents)
			return result->finished_ms ? RECORD_SHUTDOWN : -EINTR;
		if (result->finished_ms &&
		    has_settled(reader, log, settle_s, result->finished_ms, &busy_ms))
			return RECORD_SETTLED;
		if (cues[CUE_GUARD].revents)
			return RECORD_DEADLINE;
	}
}

/* A FIFO that exists but has no reader means that the guard is dead. */
bool record_remove_leftovers(const char *fault_around_bytes)
{
	AUTO_CLOSE int guard_fd = open(GUARD_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

	if (guard_fd >= 0 || errno != ENXIO)
		return false;
	trace_tear_down(TRACE_NAMED(TRACE_INSTANCE), fault_around_bytes);
	unlink(GUARD_FIFO_PATH);
	return true;
}

void record_release_waiters(struct record_result *result)
{
	closep(&result->signal_fd);
}

int record_boot(const struct settings *settings, struct page_log *log, struct record_result *ret,
		struct fault *fault)
{
	AUTO(cues_close) struct pollfd cues[N_CUES] = { { .fd = -1 }, { .fd = -1 }, { .fd = -1 } };
	AUTO(background_done) struct background background = { 0 };
	AUTO(trace_reader_done) struct trace_reader reader = { 0 };
	struct record_result result = { 0 };
	int r;

	log->page_bytes = getpagesize();
	log->recorder_pid = getpid();
	r = cues_open(cues, fault);
	if (r >= 0)
		r = trace_reader_open(&reader, TRACE_INSTANCE, fault);
	if (r < 0)
		return r;

	reader.background = &background;
	r = collect(cues, &reader, log, settings->settle_s, &result);
	if (r < 0)
		return fault_set(fault, r,
				 "the recording was stopped before the boot had finished");
	/* A user who ends the recording by hand wants all of it, so nothing counts as a backup. */
	if (r == RECORD_DONE)
		log->default_target_ms = 0;
	if (trace_reader_finish(&reader, log) < 0)
		return fault_set(fault, -ENOMEM, "out of memory");
	result.end = r;
	result.signal_fd = cues[CUE_BOOT].fd;
	result.no_login = waiting_for_login();
	result.removals_traced = event_decoder_knows(&reader.decoder, EVENT_PAGES_REMOVED);
	result.reclaim_traced = event_decoder_knows(&reader.decoder, EVENT_RECLAIM_BEGINS) &&
				event_decoder_knows(&reader.decoder, EVENT_RECLAIM_ENDS);
	result.n_events = reader.n_events;
	result.n_lost_events = reader.n_lost_events;
	*ret = result;
	return 0;
}
