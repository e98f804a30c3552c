/* The process that decides what this boot gets, and then replays the list. */
#include "replay/boot/boot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/paths.h"
#include "blocklist/totals.h"
#include "system/counters.h"
#include "replay/engine.h"
#include "system/locate.h"
#include "system/block_device.h"
#include "base/syscalls.h"

/* Less than this is the usual churn of settings and caches, and not an update. */
#define CLOSE_LOOK_GUESSED_BYTES MIB

struct worker {
	struct settings settings;
	int root_fd;
	int hold_fd;   /* closing it lets the root switch go ahead */
	int orders_fd; /* to the guard, if there is a trace */
	int io_fd;     /* of our own counters, since /proc moves at the root switch */
	struct fault why_untraced;
	bool reading, may_look_closely;
};

/* The text lasts until the next call. */
static const char *turned_off_by(const struct setting_origin *origin)
{
	static char text[sizeof(TURNED_OFF_TEXT) + sizeof(origin->text)];

	snprintf(text, sizeof(text), TURNED_OFF_TEXT "%s", origin->text);
	return text;
}

const char *boot_reason_to_stay_out(const struct settings *settings)
{
	if (!settings->enabled)
		return turned_off_by(&settings->enabled_by);
	if (settings->rescue)
		return RESCUE_TEXT;
	/* It may run on the real root, and repair what we would be reading. */
	if (settings->forced_fsck)
		return FORCED_FSCK_TEXT;
	if (access("/proc/vmcore", F_OK) == 0)
		return "this is a kdump kernel";
	return NULL;
}

void boot_stay_out(const char *reason)
{
	boot_log("doing nothing: %s", reason);
	boot_status_append("action=none\nreason=%s", reason);
}

static void start_trace(struct worker *worker)
{
	if (worker->orders_fd < 0 && !worker->why_untraced.text[0])
		worker->orders_fd = boot_trace_start(&worker->settings, worker->root_fd,
						     worker->hold_fd, &worker->why_untraced);
}

/* Returns false if this boot cannot be recorded, and says why. */
static bool start_recording(struct worker *worker, const char *reason)
{
	const char *obstacle = LOST_EXCLUDE_TEXT;

	if (!worker->settings.lost_exclude) {
		start_trace(worker);
		obstacle = worker->orders_fd < 0 ? worker->why_untraced.text : NULL;
	}
	if (obstacle) {
		boot_log("%s; cannot record: %s", reason, obstacle);
		boot_status_append("action=none\nreason=%s; cannot record: %s", reason, obstacle);
		return false;
	}
	boot_log("%s; recording this boot", reason);
	boot_status_append("action=record\nreason=%s", reason);
	boot_trace_order(worker->orders_fd, GUARD_LOOK_CLOSELY);
	return true;
}

static bool switch_went_ahead(const struct worker *worker)
{
	struct pollfd holder = { .fd = worker->hold_fd };

	return poll(&holder, 1, 0) > 0;
}

static const char *disk_name(enum disk_kind disk)
{
	return disk == DISK_FLASH ? "flash" : "hdd";
}

static void announce_replay(const struct worker *worker, enum disk_kind disk)
{
	boot_status_append("action=replay\nstate=running\nmode=%s\ndisk=%s\npid=%d",
			   worker->settings.mode == MODE_DEVICE ? "device" : "auto",
			   disk_name(disk), (int)getpid());
	if (worker->orders_fd < 0)
		boot_status_append("unwatched=%s",
				   worker->settings.watch
					   ? worker->why_untraced.text
					   : turned_off_by(&worker->settings.watch_by));
	boot_trace_order(worker->orders_fd, GUARD_LET_BOOT_GO);
}

static int on_progress(void *context, const struct replay_result *so_far)
{
	struct worker *worker = context;

	if (!TAKE(worker->reading, true))
		announce_replay(worker, so_far->disk);
	if (so_far->guessed_bytes >= CLOSE_LOOK_GUESSED_BYTES &&
	    TAKE(worker->may_look_closely, false))
		boot_trace_order(worker->orders_fd, GUARD_LOOK_CLOSELY);
	if (!so_far->awaited)
		closep(&worker->hold_fd);
	if (boot_should_stop())
		return -EINTR;
	return so_far->awaited && switch_went_ahead(worker) ? REPLAY_NOT_AWAITED : 0;
}

static void report_replay(const struct list *list, const struct replay_result *result,
			  uint64_t elapsed_ms)
{
	struct amount read = { result->n_files, result->data_bytes + result->metadata_bytes };
	struct amount listed = amount_of_list(list);
	const char *reason = result->reason;

	boot_log("prefetched %s in %llu ms%s%s",
		 amount_compare(read, listed, result->n_stale_files > 0).text,
		 (unsigned long long)elapsed_ms, reason ? "; " : "", reason ?: "");
	boot_status_append("listed_files=%llu\nlisted_bytes=%llu",
			   (unsigned long long)listed.n_files, (unsigned long long)listed.n_bytes);
	if (reason)
		boot_status_append("reason=%s", reason);
	boot_status_append(
		"data_bytes=%llu\nmetadata_bytes=%llu\nfiles=%llu\nskipped_files=%llu\n"
		"changed_files=%llu\nbatches=%llu\nreplay_ms=%llu\nstate=finished",
		(unsigned long long)result->data_bytes, (unsigned long long)result->metadata_bytes,
		(unsigned long long)result->n_files, (unsigned long long)result->n_skipped_files,
		(unsigned long long)result->n_stale_files, (unsigned long long)result->n_batches,
		(unsigned long long)elapsed_ms);
}

static int open_embedded_list(const struct worker *worker, char *path)
{
	AUTO_CLOSE int initramfs_fd = open("/", O_PATH | O_DIRECTORY);
	char embedded[LOCATED_PATH_BYTES];
	int fd = locate_vendor_list(worker->root_fd, &worker->settings, initramfs_fd, embedded);

	if (fd != -ENOENT)
		snprintf(path, LOCATED_PATH_BYTES, "initramfs:%.200s", embedded);
	return fd;
}

static int load_list(const struct worker *worker, char *path, struct list *ret, struct fault *fault)
{
	AUTO_CLOSE int fd = locate_list(worker->root_fd, &worker->settings, path);

	if (fd == -ENOENT)
		fd = open_embedded_list(worker, path);
	if (fd < 0)
		return fault_set(fault, fd, "%s", strerror(-fd));
	return list_read(fd, LIST_WITHOUT_PROFILE, ret, fault);
}

/* Fails only if the list is of no use, so that a recording should take its place. */
static int replay_list(struct worker *worker, struct fault *why_unusable)
{
	AUTO(list_done) struct list list = { 0 };
	struct replay_job job = { .list = &list,
				  .root_fd = worker->root_fd,
				  .settings = &worker->settings,
				  .at_boot = true,
				  .progress = on_progress,
				  .context = worker };
	uint64_t start_ms = sys_uptime_ms(), limit_bytes, read_bytes;
	char path[LOCATED_PATH_BYTES];
	struct replay_result result;
	struct fault fault;
	int r;

	r = load_list(worker, path, &list, &fault);
	if (r == -ENOENT)
		return fault_set(why_unusable, r, "there is no list yet");
	if (r >= 0 && list.n_extents == 0)
		r = fault_set(&fault, -ENODATA, "it lists nothing");
	if (r >= 0) {
		boot_status_append("list=%s", path);
		/* Nothing is learnt into a list that a setting names. */
		worker->may_look_closely = strcmp(path, worker->settings.list) != 0;
		/* Only a boot that is watched can end the backing off. */
		if (worker->settings.watch && worker->orders_fd >= 0 &&
		    locate_limit(worker->root_fd, &worker->settings, &limit_bytes)) {
			boot_status_append("limit_bytes=%llu", (unsigned long long)limit_bytes);
			job.limit_bytes = &limit_bytes;
		}
		r = replay_run(&job, &result, &fault);
	}
	if (worker->reading && count_process_reads(worker->io_fd, &read_bytes) >= 0)
		boot_status_append("read_bytes=%llu", (unsigned long long)read_bytes);

	if (r >= 0) {
		report_replay(&list, &result, sys_uptime_ms() - start_ms - result.idle_ms);
	} else if (worker->reading) {
		boot_log("prefetch stopped: %s", fault.text);
		boot_status_append("state=stopped\nreason=%s", fault.text);
	} else {
		return fault_set(why_unusable, r, "cannot use the list %s: %s", path, fault.text);
	}
	return 0;
}

/* What the devices have read so far, mostly for udev's probes, is nothing that a list can miss. */
static void report_earlier_reads(void)
{
	DIR *devices = opendir(BLOCK_DEVICES_PATH);
	uint64_t n_bytes;

	for (struct dirent *entry; devices && (entry = readdir(devices));)
		if (count_device_reads(entry->d_name, &n_bytes) >= 0 && n_bytes > 0)
			boot_status_append(EARLIER_READS_KEY "%s=%llu", entry->d_name,
					   (unsigned long long)n_bytes);
	if (devices)
		closedir(devices);
}

static void replay_or_record(struct worker *worker)
{
	struct settings *settings = &worker->settings;
	bool requested = locate_record_request(worker->root_fd, settings) || settings->record;
	/* With the setting, its owner says that something will make the root writable. */
	const char *state_fault =
		settings->record ? NULL : locate_state_fault(worker->root_fd, settings);
	struct fault fault;
	int r;

	if (state_fault) {
		fault_set(&worker->why_untraced, -EROFS, "%s", state_fault);
		requested = false;
	}
	fault_set(&fault, 0, "a new recording was asked for%s%s", settings->record ? " by " : "",
		  settings->record ? settings->record_by.text : "");
	if (requested && start_recording(worker, fault.text))
		return;
	if (settings->watch)
		start_trace(worker);

	r = replay_list(worker, &fault);
	/* A recording goes to the machine's own list, and would never mend a named one. */
	if (r < 0 && TAKE(settings->list[0], '\0') && replay_list(worker, NULL) >= 0)
		return boot_log("%s; used the next in the search order", fault.text);
	if (r >= 0)
		return;
	/* A trace that began after the switch would miss the start of the boot. */
	if (requested || (worker->orders_fd < 0 && switch_went_ahead(worker)))
		boot_stay_out(fault.text);
	else
		start_recording(worker, fault.text);
}

void boot_work(const char *root, const char *cmdline, bool early, int hold_fd)
{
	struct worker worker = { .hold_fd = hold_fd, .orders_fd = -1 };
	const struct settings *settings = &worker.settings;
	const char *reason;
	struct fault fault;
	int r;

	worker.root_fd = open(root, O_PATH | O_DIRECTORY);
	if (worker.root_fd < 0)
		return boot_stay_out("the root is not mounted");
	worker.io_fd = open("/proc/self/io", O_RDONLY);
	boot_status_append("start_ms=%llu", (unsigned long long)sys_uptime_ms());
	report_earlier_reads();
	if (faccessat(worker.root_fd, "forcefsck", F_OK, 0) == 0)
		return boot_stay_out(FORCED_FSCK_TEXT);
	if (locate_offline_update(worker.root_fd))
		return boot_stay_out(RESCUE_TEXT);
	r = locate_settings(worker.root_fd, cmdline, &worker.settings, &fault);
	if (early && locate_awaits_mount(worker.root_fd, settings))
		return boot_leave_to_next_run();
	if (r < 0)
		boot_log("ignoring a setting: %s", fault.text);
	reason = boot_reason_to_stay_out(settings);
	if (reason)
		return boot_stay_out(reason);
	write_all(hold_fd, &settings->timeout_s, sizeof(settings->timeout_s));
	if (settings->timeout_s == 0)
		worker.settings.wait = WAIT_NONE;
	replay_or_record(&worker);
}
