/* Carries out a request to gather, while the root switch waits and nothing runs from the root. */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "gather/live.h"
#include "gather/remount.h"
#include "gather/system_files.h"
#include "replay/engine.h"
#include "system/in_root.h"
#include "system/state_folder.h"

#define PROGRESS_STEP_PERCENT 10

/* The root, or a separate /usr. */
struct system_mount {
	struct listed_mount mount;
	struct move_facts facts;
	struct placement placement;
	struct remount remount;
};

struct gathering {
	const struct boot_gathering *job;
	struct system_mount mounts[2];
	size_t n_mounts;
	int record_fd; /* open once the request has been taken */
	uint64_t start_ms, total_bytes, earlier_bytes, moved_bytes;
	unsigned shown_percent;
};

static void gathering_done(struct gathering *gathering)
{
	for (size_t i = 0; i < gathering->n_mounts; i++) {
		listed_mount_close(&gathering->mounts[i].mount);
		placement_done(&gathering->mounts[i].placement);
	}
}

bool boot_is_asked_to_gather(int root_fd, const struct settings *settings)
{
	char path[STATE_PATH_BYTES];

	state_folder_own_file(root_fd, settings, GATHER_REQUEST_NAME, path);
	return in_root_exists(root_fd, path, 0);
}

static int add_mount(struct gathering *gathering, const struct kernel_fds *fds, unsigned filesystem,
		     struct fault *fault)
{
	const struct boot_gathering *job = gathering->job;
	struct system_mount *system = &gathering->mounts[gathering->n_mounts];
	AUTO_FREE bool *may_move = system_files_of(job->list, filesystem);
	int r = listed_mount_open(fds, job->root_fd, job->list, filesystem, &system->mount);

	if (r < 0)
		return fault_set(fault, r, "a listed file system is not mounted");
	gathering->n_mounts++;
	r = move_check_mount(fds, job->root_fd, &system->mount, &system->facts, fault);
	if (r < 0)
		return r;
	if (!may_move ||
	    placement_choose(job->list, may_move, getpagesize(), &system->placement) < 0)
		return fault_from_errno(fault, -ENOMEM);
	gathering->total_bytes += system->placement.n_bytes;
	return 0;
}

/* Checks again what `gather` checked, since this may be another kernel. Writes nothing. */
static int plan(struct gathering *gathering, struct fault *fault)
{
	AUTO(kernel_fds_close) struct kernel_fds fds = kernel_fds_open();
	const struct list *list = gathering->job->list;
	int r = 0;

	for (size_t i = 0; r == 0 && i < list->n_filesystems; i++)
		if (is_system_filesystem(list, i) &&
		    gathering->n_mounts < N_ELEMENTS(gathering->mounts))
			r = add_mount(gathering, &fds, i, fault);
	if (r == 0 && gathering->total_bytes == 0)
		return fault_set(fault, -ENODATA, "the list has no system files with addresses");
	return r;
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
	unsigned percent = (gathering->earlier_bytes + n_bytes_done) * 100 / gathering->total_bytes;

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
	int r = 0;

	for (size_t i = 0; r == 0 && i < gathering->n_mounts; i++) {
		struct system_mount *system = &gathering->mounts[i];

		r = remount_for_moving(system->mount.mount_fd, &system->facts, &system->remount);
	}
	r = r ?: take_request(gathering);
	if (r < 0)
		return fault_set(fault, r, "it cannot be written: %s", strerror(-r));

	boot_show("gathering %s of system files, for at most %u s",
		  SIZE_TEXT(gathering->total_bytes),
		  (unsigned)gathering->job->settings->deadline_s);
	prefetch(gathering);
	for (size_t i = 0; r == 0 && i < gathering->n_mounts; i++) {
		const struct system_mount *system = &gathering->mounts[i];
		struct live_move move = { gathering->job->list, &system->mount, on_move_progress,
					  gathering, 0 };

		if (system->placement.n_bytes > 0)
			r = live_move_run(&move, &system->placement, fault);
		gathering->earlier_bytes += system->placement.n_bytes;
		gathering->moved_bytes += move.moved_bytes;
	}
	return r;
}

static void report(struct gathering *gathering, int result, const struct fault *fault)
{
	const char *state = gathering->record_fd < 0 ? "refused"
			    : result == 0	     ? "finished"
			    : result == -ECANCELED   ? "stopped"
						     : "failed";
	const char *reason = result < 0 ? fault->text : "";
	char lines[600];

	snprintf(lines, sizeof(lines),
		 GATHERING_KEY "=%s\n" GATHERED_BYTES_KEY "=%" PRIu64 "%s%.400s", state,
		 gathering->moved_bytes, *reason ? "\n" GATHERING_REASON_KEY "=" : "", reason);
	boot_status_append("%s", lines);
	strcat(lines, "\n");
	if (gathering->record_fd >= 0 && write_all(gathering->record_fd, lines, strlen(lines)) == 0)
		fsync(gathering->record_fd);
	closep(&gathering->record_fd);
	boot_show("gathering %s, with %s moved%s%s", state, SIZE_TEXT(gathering->moved_bytes),
		  *reason ? ": " : "", reason);
}

void boot_gather(const struct boot_gathering *job)
{
	AUTO(gathering_done)
	struct gathering gathering = { .job = job, .record_fd = -1, .start_ms = sys_uptime_ms() };
	struct fault fault;

	report(&gathering, plan(&gathering, &fault) ?: move_all(&gathering, &fault), &fault);
	/* After a stalled disk has let the boot go on, the mounts are the running system's. */
	for (size_t i = 0; i < gathering.n_mounts && !boot_switch_went_ahead(job->hold_fd); i++)
		if (remount_undo(&gathering.mounts[i].remount) < 0)
			boot_log("cannot put a mount's options back after gathering");
}
