/* Carries out a request to gather, while the root switch waits and nothing runs from the root. */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "gather/live.h"
#include "gather/record.h"
#include "gather/remount.h"
#include "gather/system_files.h"
#include "replay/engine.h"
#include "system/block_device.h"
#include "system/in_root.h"
#include "system/state_folder.h"

#define PROGRESS_STEP_PERCENT 10

struct gathering {
	const struct boot_gathering *job;
	struct listed_mount root;
	struct move_facts facts;
	struct placement placement;
	struct remount remount;
	struct live_move move;
	int record_fd; /* open once the request has been taken */
	uint64_t start_ms;
	unsigned shown_percent;
};

static void gathering_done(struct gathering *gathering)
{
	listed_mount_close(&gathering->root);
	placement_done(&gathering->placement);
}

bool boot_is_asked_to_gather(int root_fd, const struct settings *settings)
{
	char path[STATE_PATH_BYTES];

	state_folder_own_file(root_fd, settings, GATHER_REQUEST_NAME, path);
	return in_root_exists(root_fd, path, 0);
}

/* Checks again what `gather` checked, since this may be another kernel. Writes nothing. */
static int plan(struct gathering *gathering, struct fault *fault)
{
	AUTO(kernel_fds_close) struct kernel_fds fds = kernel_fds_open();
	const struct boot_gathering *job = gathering->job;
	const struct placement_disk disk = { getpagesize(),
					     disk_read_ahead_bytes(&fds, job->root_fd) };
	AUTO_FREE bool *may_move = system_files_of(job->list);
	int r = move_open_root(&fds, job->root_fd, job->list, &gathering->root, &gathering->facts,
			       fault);

	if (job->by_init)
		return fault_set(fault, -EBUSY, GATHERING_NEEDS_INITRAMFS_TEXT);
	if (r < 0)
		return r;
	if (!may_move || placement_choose(job->list, may_move, disk, &gathering->placement) < 0)
		return fault_from_errno(fault, -ENOMEM);
	if (gathering->placement.n_bytes == 0)
		return fault_set(fault, -ENODATA, "the list has no system files with addresses");
	return 0;
}

static bool has_time(const struct gathering *gathering)
{
	const struct boot_gathering *job = gathering->job;

	return !boot_should_stop() && !boot_switch_went_ahead(job->hold_fd) &&
	       sys_uptime_ms() - gathering->start_ms < job->settings->deadline_s * UINT64_C(1000);
}

static int on_prefetch_progress(void *context, const struct replay_result *so_far)
{
	(void)so_far;
	return has_time(context) ? 0 : -EINTR;
}

/* The files move in order of use. Reading them in that order would cost a cold boot's seeks. */
static void prefetch(struct gathering *gathering)
{
	const struct boot_gathering *job = gathering->job;
	struct settings settings = *job->settings;
	const struct replay_job replay = { .list = job->list,
					   .root_fd = job->root_fd,
					   .settings = &settings,
					   .progress = on_prefetch_progress,
					   .context = gathering };

	settings.mode = MODE_AUTO;
	replay_run(&replay, &(struct replay_result){ 0 }, NULL);
}

static bool on_move_progress(void *context, uint64_t n_bytes_done)
{
	struct gathering *gathering = context;
	unsigned percent = n_bytes_done * 100 / gathering->placement.n_bytes;

	if (percent >= gathering->shown_percent + PROGRESS_STEP_PERCENT) {
		gathering->shown_percent = round_down(percent, PROGRESS_STEP_PERCENT);
		boot_show("gathering: %u%%", gathering->shown_percent);
	}
	return has_time(gathering);
}

/* The request becomes the record, on the disk, so that no boot repeats a gathering that crashed. */
static int take_request(struct gathering *gathering)
{
	const struct boot_gathering *job = gathering->job;
	char folder[OWN_FOLDER_BYTES];
	AUTO_CLOSE int folder_fd = -1;

	state_folder_own_path(job->root_fd, job->settings, folder);
	folder_fd = in_root_open(job->root_fd, folder, O_RDONLY | O_DIRECTORY);
	if (folder_fd < 0)
		return folder_fd;
	if (renameat(folder_fd, GATHER_REQUEST_NAME, folder_fd, GATHER_RECORD_NAME) < 0)
		return -errno;
	gathering->record_fd =
		openat(folder_fd, GATHER_RECORD_NAME, O_WRONLY | O_NOFOLLOW | O_NONBLOCK, 0);
	return gathering->record_fd < 0 || fsync(folder_fd) < 0 ? -errno : 0;
}

static int move_all(struct gathering *gathering, struct fault *fault)
{
	const struct boot_gathering *job = gathering->job;
	int r;

	if (!has_time(gathering))
		return fault_set(fault, -ETIMEDOUT, "there was no time for it");
	r = remount_for_moving(gathering->root.mount_fd, &gathering->facts, &gathering->remount)
		    ?: take_request(gathering);
	if (r < 0)
		return fault_set(fault, r, "the root or the state folder cannot be written: %s",
				 strerror(-r));

	boot_show("gathering %s of system files, for at most %u s",
		  SIZE_TEXT(gathering->placement.n_bytes), (unsigned)job->settings->deadline_s);
	prefetch(gathering);
	gathering->move =
		(struct live_move){ job->list, &gathering->root, on_move_progress, gathering, 0 };
	return live_move_run(&gathering->move, &gathering->placement, fault);
}

/* Only "failed" means a fault, after which no gathering starts by itself. */
static const char *state_of(const struct gathering *gathering, int result)
{
	if (result == 0)
		return "finished";
	if (gathering->record_fd < 0)
		return "refused";
	return result == -ECANCELED || result == -ENOSPC ? "stopped" : "failed";
}

static void report(struct gathering *gathering, int result, const struct fault *fault)
{
	const char *state = state_of(gathering, result);
	const char *reason = result < 0 ? fault->text : NULL;
	const struct record_text record =
		gathering_record_text(state, gathering->move.moved_bytes, reason);

	write_all(boot_status_fd(), record.text, strlen(record.text));
	if (gathering->record_fd >= 0 &&
	    write_all(gathering->record_fd, record.text, strlen(record.text)) == 0)
		fsync(gathering->record_fd);
	closep(&gathering->record_fd);
	boot_show("gathering %s, with %s moved%s%s", state, SIZE_TEXT(gathering->move.moved_bytes),
		  reason ? ": " : "", reason ?: "");
}

void boot_gather(const struct boot_gathering *job)
{
	AUTO(gathering_done)
	struct gathering gathering = { .job = job,
				       .root = LISTED_MOUNT_CLOSED,
				       .record_fd = -1,
				       .start_ms = sys_uptime_ms() };
	struct fault fault;

	report(&gathering, plan(&gathering, &fault) ?: move_all(&gathering, &fault), &fault);
	if (!gathering.remount.on_write_error)
		return;
	/* After a stalled disk has let the boot go on, the mount is the running system's. */
	if (boot_switch_went_ahead(job->hold_fd) || remount_undo(&gathering.remount) < 0)
		boot_log("cannot put the root's mount options back after the gathering");
}
