#include "replay/engine.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "system/ima.h"
#include "blocklist/probed_blocks.h"
#include "system/disk_queue.h"
#include "replay/listed_files.h"
#include "system/memory.h"
#include "replay/schedule.h"
#include "replay/lookup_workers.h"
#include "base/syscalls.h"
#include "replay/window.h"

/* If the CPU is busy for this much of these first reads, it is the limit and not the disk. */
#define TRIAL_REQUESTS 256
#define CPU_BOUND_PERCENT 70
#define MEMORY_CHECK_BYTES MIB
/* A failing disk takes seconds over each error, and the boot needs what time it has. */
#define MAX_READ_ERRORS 4
#define LATE_MOUNT_POLL_MS 500
/* A file system keeps up to three, and its disk and its files take three more to look up. */
#define FDS_PER_FILESYSTEM 6

struct replay {
	const struct replay_job *job;
	struct replay_result result;
	struct kernel_fds machine;
	struct listed_mount targets[MAX_FILESYSTEMS];
	bool met[MAX_FILESYSTEMS]; /* it has been found mounted */
	struct window window;
	struct utsname kernel;
	bool may_open_files, backing_off;
	bool sweeping;	      /* a rotating disk is among those that have been read */
	uint64_t spare_bytes; /* of the budget */
	unsigned n_held_batches;
	uint64_t n_requests, unchecked_bytes;
	uint64_t start_ns, start_cpu_ns;
	struct listed_files files;
};

/* The file systems that were found mounted at one time, and their reads. */
struct pass {
	struct schedule_rules rules;
	struct schedule schedule;
	struct scouts scouts;
	bool is_first;
};

static void pass_done(struct pass *pass)
{
	scouts_done(&pass->scouts);
	free(pass->schedule.reads);
}

static void replay_done(struct replay *replay)
{
	listed_files_done(&replay->files);
	window_done(&replay->window);
	for (size_t i = 0; i < MAX_FILESYSTEMS; i++)
		listed_mount_close(&replay->targets[i]);
	kernel_fds_close(&replay->machine);
}

/* True if the first reads were limited by the CPU, not by the disk. */
static bool disk_outruns_cpu(const struct replay *replay)
{
	const struct settings *settings = replay->job->settings;

	return replay->n_requests == TRIAL_REQUESTS && replay->result.disk == DISK_FLASH &&
	       settings->disk == DISK_DETECT && settings->wait == WAIT_DEFAULT &&
	       settings->mode == MODE_AUTO &&
	       (sys_clock_ns(SYS_CLOCK_CPU) - replay->start_cpu_ns) * 100 >=
		       (sys_clock_ns(SYS_CLOCK_UPTIME) - replay->start_ns) * CPU_BOUND_PERCENT;
}

/* -ECANCELED when the rest of the list would do the boot more harm than good. */
static int give_way_to_boot(struct replay *replay, uint32_t request_bytes)
{
	replay->n_requests++;
	replay->unchecked_bytes += request_bytes;
	/* Prefetch then helps only by preventing read-ahead, which a file used whole does not
	 * waste. */
	if (disk_outruns_cpu(replay)) {
		listed_files_skip_whole(&replay->files);
		replay->result.reason =
			"the disk is faster than the CPU, so whole files are left to the boot";
	}
	if (replay->unchecked_bytes < MEMORY_CHECK_BYTES)
		return 0;
	replay->unchecked_bytes = 0;
	if (!memory_is_short())
		return 0;
	replay->result.reason = "memory is short";
	return -ECANCELED;
}

static void stop_being_awaited(struct replay *replay)
{
	replay->result.awaited = false;
	/* Not by default: mq-deadline holds an idle read for 10 s, even if the boot waits for it.
	 */
	if (replay->job->settings->priority == PRIORITY_IDLE)
		sys_set_idle_io_priority();
}

static int report_progress(struct replay *replay)
{
	const struct replay_job *job = replay->job;
	int r;

	if (replay->window.n_errors >= MAX_READ_ERRORS)
		return -EIO;
	if (replay->window.out_of_memory)
		return -ENOMEM;
	if (replay->result.awaited && replay->result.n_batches >= replay->n_held_batches)
		stop_being_awaited(replay);
	r = job->progress ? job->progress(job->context, &replay->result) : 0;
	if (r == REPLAY_NOT_AWAITED)
		stop_being_awaited(replay);
	return MIN(r, 0);
}

/* Reads the extent's length from the request's offset, in pieces that the kernel takes whole. */
static int read_range(struct replay *replay, const struct listed_mount *target,
		      struct request request, const struct list_extent *extent)
{
	uint64_t *total_bytes = extent->kind == EXTENT_DATA ? &replay->result.data_bytes
							    : &replay->result.metadata_bytes;
	/* A disk may serve the pieces of one read out of order, but the window is to hold several.
	 */
	uint32_t piece_bytes =
		MIN(target->max_request_bytes, MAX(replay->window.max_bytes / 4, MIB));
	int r = 0;

	for (uint32_t left = extent->length_bytes; left > 0 && r >= 0;
	     left -= request.length_bytes) {
		/* The limit counts pages, and a block smaller than a page may begin inside one. */
		request.length_bytes =
			MIN(left, piece_bytes - request.offset_bytes % getpagesize());
		window_submit(&replay->window, request);
		request.offset_bytes += request.length_bytes;
		*total_bytes += request.length_bytes;
		r = replay->job->at_boot ? give_way_to_boot(replay, request.length_bytes) : 0;
		if (r >= 0)
			r = report_progress(replay);
	}
	return r;
}

static int read_extent(struct replay *replay, const struct list_extent *extent)
{
	const struct list *list = replay->job->list;
	const struct listed_mount *target = &replay->targets[list_extent_filesystem(list, extent)];
	struct request request = { target->device_fd, true, 0, extent->physical_bytes };

	if (!goes_through_device(replay->job->settings->mode, extent)) {
		int r = listed_files_open(&replay->files, target, extent->file);

		if (r <= 0)
			return r ?: report_progress(replay);
		request = replay->files.request;
		request.offset_bytes = extent->offset_bytes;
	}
	return request.fd < 0 ? 0 : read_range(replay, target, request, extent);
}

static int read_outdated(struct replay *replay)
{
	struct list_extent guess;
	int r = 0;

	while (r >= 0 && outdated_take(&replay->files.outdated, &replay->spare_bytes, &guess))
		r = read_extent(replay, &guess);
	return r;
}

static int read_listed(struct replay *replay, const struct list_extent *read)
{
	const struct list *list = replay->job->list;
	const struct listed_mount *target = &replay->targets[list_extent_filesystem(list, read)];
	bool outdated;
	int r;

	if (goes_through_device(replay->job->settings->mode, read))
		return read_extent(replay, read);
	r = listed_files_open(&replay->files, target, read->file);
	if (r <= 0)
		return r ?: report_progress(replay);
	outdated = replay->files.states[read->file] == FILE_OUTDATED;
	if (outdated || (list->files[read->file].flags & FILE_CHANGED))
		replay->result.guessed_bytes += read->length_bytes;
	if (!outdated)
		return read_extent(replay, read);

	/* It lies elsewhere now, and going there would break the sweep. */
	r = outdated_put_off(&replay->files.outdated, read);
	if (r < 0)
		return r;
	return replay->result.disk == DISK_HDD ? report_progress(replay) : read_outdated(replay);
}

static enum disk_kind disk_beneath(const struct replay *replay, const struct listed_mount *target)
{
	enum disk_kind disk = replay->job->settings->disk;

	return disk == DISK_DETECT ? target->disk : disk;
}

/* With descriptors to spare, since much of what describes a disk takes a failed open for a no. */
static int open_target(struct replay *replay, unsigned filesystem)
{
	const struct replay_job *job = replay->job;

	return window_spare_fds(&replay->window, job->root_fd, FDS_PER_FILESYSTEM)
		       ?: listed_mount_open(&replay->machine, job->root_fd, job->list, filesystem,
					    &replay->targets[filesystem]);
}

static int open_root(struct replay *replay, struct fault *fault)
{
	const struct replay_job *job = replay->job;
	const struct listed_mount *root = &replay->targets[0];
	int r;

	r = open_target(replay, 0);
	if (r == -ESTALE)
		return fault_set(fault, r, "it was made for another file system");
	if (r < 0)
		return fault_set(fault, r, "cannot read the root: %s", strerror(-r));
	if (job->settings->mode == MODE_DEVICE && root->device_fd < 0 &&
	    !(job->list->filesystems[0].flags & FS_NO_ADDRESSES))
		return fault_set(fault, -EACCES,
				 "device mode needs to read the root's block device");
	replay->result.disk = disk_beneath(replay, root);
	return 0;
}

static unsigned count_held_batches(const struct replay *replay)
{
	enum switch_wait wait = replay->job->settings->wait;

	if (wait == WAIT_ALL || !replay->job->at_boot)
		return MAX_BATCHES;
	/* On flash the boot's own reads disturb no sweep, so it may as well begin. */
	return wait == WAIT_FIRST || (wait == WAIT_DEFAULT && replay->result.disk == DISK_HDD);
}

static int prepare(struct replay *replay)
{
	const struct replay_job *job = replay->job;

	replay->spare_bytes = memory_budget_bytes(job->settings);
	replay->backing_off = job->limit_bytes && *job->limit_bytes < replay->spare_bytes;
	if (replay->backing_off)
		replay->spare_bytes = *job->limit_bytes;
	replay->may_open_files = !ima_checks_opens(job->root_fd);
	if (!replay->may_open_files && job->settings->mode == MODE_AUTO)
		replay->result.reason = IMA_TEXT;
	uname(&replay->kernel);
	replay->result.awaited = true;
	replay->n_held_batches = count_held_batches(replay);
	return listed_files_init(&replay->files, job->list, &replay->window, &replay->result);
}

/*
 * Gives the pass what is newly mounted on one kind of disk, and returns 1 if there is any. A file
 * system for which no descriptors are left waits for the next pass.
 */
static int meet_filesystems(struct replay *replay, struct pass *pass)
{
	const struct replay_job *job = replay->job;
	bool found = false;
	int shortage = 0;

	for (size_t i = 0; i < job->list->n_filesystems; i++) {
		struct listed_mount *target = &replay->targets[i];
		int r = replay->met[i] || target->mount_fd >= 0 ? 0 : open_target(replay, i);

		replay->window.n_errors += r == -EIO;
		if (error_is_shortage(r))
			shortage = r;
		pass->rules.absent[i] = replay->met[i] || target->mount_fd < 0 ||
					(found && disk_beneath(replay, target) != pass->rules.disk);
		if (pass->rules.absent[i])
			continue;
		found = replay->met[i] = true;
		pass->is_first |= i == 0;
		pass->rules.disk = disk_beneath(replay, target);
		pass->rules.read_ahead_bytes =
			MAX(pass->rules.read_ahead_bytes,
			    disk_read_ahead_bytes(&replay->machine, target->mount_fd));
	}
	return found ? 1 : shortage;
}

static bool expects_mounts(const struct replay *replay)
{
	return replay->job->at_boot && memchr(replay->met, false, replay->job->list->n_filesystems);
}

static int wait_for_scouts(struct replay *replay, struct pass *pass)
{
	int r = 0;

	while (r >= 0 && scouts_are_out(&pass->scouts))
		r = report_progress(replay);
	return r;
}

static int schedule_pass(struct replay *replay, struct pass *pass)
{
	const struct replay_job *job = replay->job;
	struct schedule_rules *rules = &pass->rules;
	const struct scouting scouting = { job->list, replay->targets, rules->absent,
					   rules->disk == DISK_HDD, replay->may_open_files };
	int r = report_progress(replay);

	rules->mode = job->settings->mode;
	rules->budget_bytes = replay->spare_bytes;
	rules->page_bytes = getpagesize();
	rules->kernel_release = job->at_boot ? replay->kernel.release : NULL;
	rules->device_only = !replay->may_open_files;
	if (r >= 0 && rules->mode == MODE_AUTO && rules->budget_bytes > 0)
		scouts_start(&pass->scouts, &scouting);
	/* Their reads would break up a sweep, and it needs their findings. */
	if (r >= 0 && scouting.rotating)
		r = wait_for_scouts(replay, pass);
	rules->places = pass->scouts.places;
	if (r >= 0)
		r = schedule_make(job->list, rules, &pass->schedule);
	if (r < 0)
		return r;
	replay->spare_bytes = pass->schedule.spare_bytes;
	if (pass->schedule.left_out_bytes > 0)
		replay->result.reason = replay->backing_off
						? "bootwarm is backing off; see 'bootwarm status'"
						: "the rest is past the memory budget";
	return 0;
}

static int read_probed_blocks(struct replay *replay)
{
	const struct listed_mount *root = &replay->targets[0];
	off_t device_bytes = lseek(root->device_fd, 0, SEEK_END);
	int r = 0;

	if (device_bytes < (off_t)MIN_PROBED_BYTES || !list_has_libblkid(replay->job->list))
		return 0;
	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(probed_blocks); i++) {
		struct list_extent read = bare_read_extent(probed_blocks[i], device_bytes);
		struct request request = { root->device_fd, true, 0, read.physical_bytes };

		if (read.length_bytes > replay->spare_bytes)
			break;
		replay->spare_bytes -= read.length_bytes;
		r = read_range(replay, root, request, &read);
	}
	return r;
}

static void size_window(struct replay *replay, const struct schedule_rules *rules)
{
	if (rules->disk == DISK_HDD)
		window_set_size(&replay->window, ROTATING_WINDOW_REQUESTS,
				rotating_window_bytes(rules->read_ahead_bytes));
	else
		window_set_size(&replay->window, FLASH_WINDOW_REQUESTS, FLASH_WINDOW_BYTES);
}

static int read_late_mounts(struct replay *replay, int wait_ms);

static int read_batches(struct replay *replay, const struct pass *pass)
{
	const struct list_extent *reads = pass->schedule.reads;
	size_t n_reads = pass->schedule.n_reads;
	int r = 0;

	for (size_t i = 0; i < n_reads && r >= 0; i++) {
		size_window(replay, &pass->rules);
		r = read_listed(replay, &reads[i]);
		/* What the boot has just mounted, it is about to read. On flash it does not wait
		 * long. */
		if (r >= 0 && pass->is_first && replay->sweeping && !replay->result.awaited)
			r = read_late_mounts(replay, 0);
		if (r < 0 || (i + 1 < n_reads && reads[i + 1].batch == reads[i].batch))
			continue;
		r = read_outdated(replay);
		if (r < 0)
			break;
		window_drain(&replay->window);
		replay->result.n_batches += pass->is_first;
		r = report_progress(replay);
	}
	return r;
}

/* Replays the file systems mounted since the last call. Returns 1 if there were any. */
static int read_next_pass(struct replay *replay)
{
	AUTO(pass_done) struct pass pass = { 0 };
	int r = meet_filesystems(replay, &pass);

	if (r <= 0)
		return r;
	replay->sweeping |= pass.rules.disk == DISK_HDD;
	if (!replay->result.awaited)
		stop_being_awaited(replay);
	r = schedule_pass(replay, &pass);
	if (pass.is_first) {
		replay->start_ns = sys_clock_ns(SYS_CLOCK_UPTIME);
		replay->start_cpu_ns = sys_clock_ns(SYS_CLOCK_CPU);
	}
	size_window(replay, &pass.rules);
	if (r >= 0 && pass.is_first && replay->job->at_boot && pass.rules.disk == DISK_HDD &&
	    pass.rules.mode == MODE_AUTO)
		r = read_probed_blocks(replay);
	if (r >= 0)
		r = read_batches(replay, &pass);
	if (r >= 0)
		r = wait_for_scouts(replay, &pass);
	/* Nothing of ours is to keep them from being unmounted while we wait for others. */
	listed_files_release(&replay->files);
	for (size_t i = 0; r >= 0 && i < replay->job->list->n_filesystems; i++)
		if (!pass.rules.absent[i])
			listed_mount_close(&replay->targets[i]);
	return r < 0 ? r : true;
}

static int read_new_filesystems(struct replay *replay)
{
	int r;

	while ((r = read_next_pass(replay)) > 0)
		continue;
	return r;
}

static int read_late_mounts(struct replay *replay, int wait_ms)
{
	struct pollfd mounts = { .fd = replay->machine.mounts_fd, .events = POLLPRI };
	uint64_t start_ms;
	int n_changes;

	if (!expects_mounts(replay))
		return 0;
	start_ms = sys_uptime_ms();
	n_changes = poll(&mounts, 1, wait_ms);
	replay->result.idle_ms += sys_uptime_ms() - start_ms;
	return n_changes > 0 ? read_new_filesystems(replay) : 0;
}

static int read_all(struct replay *replay)
{
	int r = read_new_filesystems(replay);
	uint64_t give_up_ms = sys_uptime_ms() + replay->job->settings->deadline_s * UINT64_C(1000);

	while (r >= 0 && expects_mounts(replay) && sys_uptime_ms() < give_up_ms) {
		/* Only the boot can mount the rest. */
		replay->n_held_batches = 0;
		r = report_progress(replay);
		if (r >= 0)
			r = read_late_mounts(replay, LATE_MOUNT_POLL_MS);
	}
	return r == -ECANCELED ? 0 : r;
}

int replay_run(const struct replay_job *job, struct replay_result *ret, struct fault *fault)
{
	AUTO(replay_done)
	struct replay replay = { .job = job, .machine = kernel_fds_open() };
	int r;

	window_init(&replay.window);
	for (size_t i = 0; i < MAX_FILESYSTEMS; i++)
		replay.targets[i] = LISTED_MOUNT_CLOSED;

	r = open_root(&replay, fault);
	if (r < 0)
		return r;
	r = prepare(&replay);
	if (r >= 0)
		r = read_all(&replay);
	if (r == -EIO)
		return fault_set(fault, r, "the disk reports read errors");
	if (r < 0)
		return fault_set(fault, r, "%s", strerror(-r));
	*ret = replay.result;
	ret->n_read_errors = replay.window.n_errors;
	ret->lacks_filesystem = memchr(replay.met, false, job->list->n_filesystems);
	return 0;
}
