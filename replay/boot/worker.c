/* The worker process: gathers the facts for the boot decision, and then records or replays. */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "base/text.h"
#include "blocklist/totals.h"
#include "replay/engine.h"
#include "system/boot_decision.h"
#include "system/in_root.h"
#include "system/kernel_files.h"
#include "system/list_search.h"

/* This much data in stale files means an update. Settings and caches change less than this. */
#define UPDATE_GUESSED_BYTES MIB
/* Past its deadline, a gathering still has to finish its round and put the mounts back. */
#define GRACE_SECONDS 60

struct worker {
	const struct boot_job *job;
	struct settings settings;
	struct boot_facts facts;
	struct list_search search;
	struct fault trace_fault;
	uint64_t start_ms;
	int root_fd;
	int hold_fd;	/* closing it lets the root switch go ahead */
	int orders_fd;	/* to the guard, if there is a trace */
	int io_fd;	/* /proc/self/io, opened early because /proc moves at the root switch */
	bool gathers;	/* a gathering was asked for */
	bool reading;	/* the replay has begun */
	bool may_learn; /* learning applies to this list, so exact page use is of value */
};

void boot_stay_out(const char *reason)
{
	boot_log("doing nothing: %s", reason);
	boot_status_append("action=none\nreason=%s", reason);
}

static bool stay_out_if_decided(const struct worker *worker)
{
	struct boot_decision decision = boot_decide(&worker->facts);

	if (decision.action == BOOT_NONE)
		boot_stay_out(decision.reason);
	return decision.action == BOOT_NONE;
}

static void start_trace(struct worker *worker)
{
	if (worker->orders_fd >= 0)
		return;
	worker->orders_fd = boot_trace_start(&worker->settings, worker->root_fd, worker->hold_fd,
					     &worker->trace_fault);
	if (worker->orders_fd < 0)
		worker->facts.trace_fault = worker->trace_fault.text;
}

/* Starts a recording if one is due, or logs what prevents it. */
static struct boot_decision record_if_decided(struct worker *worker)
{
	struct boot_decision decision;

	if (boot_decide(&worker->facts).action == BOOT_RECORD)
		start_trace(worker);
	/* Decide again, since the trace may have failed to start. */
	decision = boot_decide(&worker->facts);
	if (decision.obstacle) {
		boot_log("%s", decision.reason);
		boot_status_append("action=none\nreason=%s", decision.reason);
	} else if (decision.action == BOOT_RECORD) {
		boot_log("%s; recording this boot", decision.reason);
		boot_status_append("action=record\nreason=%s", decision.reason);
		boot_trace_order(worker->orders_fd, GUARD_SUSPEND_FAULT_AROUND);
	}
	return decision;
}

static void announce_replay(const struct worker *worker, enum disk_kind disk)
{
	boot_status_append("action=replay\nstate=running\nmode=%s\ndisk=%s\npid=%d",
			   worker->settings.mode == MODE_DEVICE ? "device" : "auto",
			   disk == DISK_FLASH ? "flash" : "hdd", (int)getpid());
	if (worker->gathers)
		boot_status_append("unwatched=this boot was to gather, so it is not typical");
	else if (worker->orders_fd < 0 && !worker->settings.watch)
		boot_status_append("unwatched=" TURNED_OFF_TEXT "%s",
				   worker->settings.watch_by.text);
	else if (worker->orders_fd < 0)
		boot_status_append("unwatched=%s",
				   worker->facts.state_fault ?: worker->facts.trace_fault);
	boot_trace_order(worker->orders_fd, GUARD_RELEASE_SWITCH);
}

static int on_progress(void *context, const struct replay_result *so_far)
{
	struct worker *worker = context;

	if (!TAKE(worker->reading, true))
		announce_replay(worker, so_far->disk);
	if (so_far->guessed_bytes >= UPDATE_GUESSED_BYTES && TAKE(worker->may_learn, false))
		boot_trace_order(worker->orders_fd, GUARD_SUSPEND_FAULT_AROUND);
	if (!so_far->awaited)
		closep(&worker->hold_fd);
	if (boot_should_stop())
		return -EINTR;
	return so_far->awaited && boot_switch_went_ahead(worker->hold_fd) ? REPLAY_NOT_AWAITED : 0;
}

static void log_replay(const struct list *list, const struct replay_result *result,
		       uint64_t elapsed_ms)
{
	struct list_totals read = { .n_files = result->n_files,
				    .data_bytes = result->data_bytes,
				    .metadata_bytes = result->metadata_bytes };
	struct list_totals listed = totals_of_list(list);
	const char *reason = result->reason;

	boot_log("prefetched %s in %" PRIu64 " ms%s%s",
		 totals_compare(read, listed, result->n_stale_files > 0).text, elapsed_ms,
		 reason ? "; " : "", reason ?: "");
	boot_status_append("listed_files=%" PRIu64 "\nlisted_bytes=%" PRIu64,
			   totals_files_read(listed), listed.data_bytes + listed.metadata_bytes);
	if (reason)
		boot_status_append("reason=%s", reason);
	boot_status_append("data_bytes=%" PRIu64 "\nmetadata_bytes=%" PRIu64 "\nfiles=%" PRIu64
			   "\nskipped_files=%" PRIu64 "\nchanged_files=%" PRIu64
			   "\nbatches=%" PRIu64 "\nreplay_ms=%" PRIu64 "\nstate=finished",
			   result->data_bytes, result->metadata_bytes, result->n_files,
			   result->n_skipped_files, result->n_stale_files, result->n_batches,
			   elapsed_ms);
}

/* Lets the first process hold the root switch for that long from now. */
static void hold_for(const struct worker *worker, uint32_t seconds)
{
	uint32_t timeout_s = (sys_uptime_ms() - worker->start_ms) / 1000 + seconds;

	write_all(worker->hold_fd, &timeout_s, sizeof(timeout_s));
}

/* Fails only if the list is unusable. A replay that has begun and then stops is logged here. */
static int replay_next_list(struct worker *worker, struct fault *fault)
{
	AUTO(list_done) struct list list = { 0 };
	struct replay_job job = { .list = &list,
				  .root_fd = worker->root_fd,
				  .settings = &worker->settings,
				  .at_boot = true,
				  .progress = on_progress,
				  .context = worker };
	uint64_t start_ms = sys_uptime_ms(), limit_bytes, read_bytes;
	struct replay_result result;
	int r;

	r = list_search_load(&worker->search, &list, fault);
	if (r < 0)
		return r;
	boot_status_append("list=%s", worker->search.path);
	/* The first list may have taken the request, and then have proved unusable. */
	if (worker->gathers && boot_is_asked_to_gather(worker->root_fd, &worker->settings)) {
		hold_for(worker, worker->settings.deadline_s + GRACE_SECONDS);
		boot_gather(&(struct boot_gathering){ &list, &worker->settings, worker->root_fd,
						      worker->hold_fd, worker->job->by_init });
		hold_for(worker, worker->settings.timeout_s);
		start_ms = sys_uptime_ms();
	}
	worker->may_learn = !worker->search.from_setting;
	if (boot_read_limit(&worker->facts, worker->root_fd, &limit_bytes)) {
		boot_status_append("limit_bytes=%" PRIu64, limit_bytes);
		job.limit_bytes = &limit_bytes;
	}
	r = replay_run(&job, &result, fault);
	if (worker->reading && count_process_reads(worker->io_fd, &read_bytes) >= 0)
		boot_status_append("read_bytes=%" PRIu64, read_bytes);

	if (r >= 0) {
		log_replay(&list, &result, sys_uptime_ms() - start_ms - result.idle_ms);
	} else if (worker->reading) {
		boot_log("prefetch stopped: %s", fault->text);
		boot_status_append("state=stopped\nreason=%s", fault->text);
	}
	return worker->reading ? 0 : r;
}

/* Notes what was read before the root's mount, mostly by udev, so that it counts as no miss. */
static void note_earlier_reads(void)
{
	AUTO(closedirp) DIR *devices = open_listing(AT_FDCWD, BLOCK_DEVICES_PATH);
	uint64_t n_bytes;

	for (struct dirent *entry; devices && (entry = readdir(devices));)
		if (count_device_reads(entry->d_name, &n_bytes) >= 0 && n_bytes > 0)
			boot_status_append(EARLIER_READS_KEY "%s=%" PRIu64, entry->d_name, n_bytes);
}

static void record_or_replay(struct worker *worker)
{
	struct list_search *search = &worker->search;
	struct boot_decision decision = record_if_decided(worker);
	struct fault fault;
	int r;

	if (decision.action == BOOT_RECORD)
		return;
	worker->gathers = boot_is_asked_to_gather(worker->root_fd, &worker->settings);
	if (!worker->gathers && boot_is_watched(&worker->facts))
		start_trace(worker);
	do
		r = replay_next_list(worker, &fault);
	while (r < 0 && list_search_fall_back(search, &fault));
	if (r >= 0 && search->failure.text[0])
		boot_log("%s; used the next in the search order", search->failure.text);
	if (r >= 0)
		return;
	/* A recording has failed already, or would start after the root switch and miss reads. */
	if (decision.obstacle || (worker->orders_fd < 0 && boot_switch_went_ahead(worker->hold_fd)))
		return boot_stay_out(search->failure.text);
	worker->facts.list_fault = search->failure.text;
	record_if_decided(worker);
}

static bool usr_awaits_mount(int root_fd)
{
	return in_root_exists(root_fd, "/usr", 0) && !in_root_exists(root_fd, "/usr/lib", 0);
}

/* True if the root has this program without the full one, so that nothing would read a trace. */
static bool has_only_replayer(const struct worker *worker)
{
	struct text program = text_of(worker->job->program);
	const char *slash = strrchr(program.at, '/');
	char full[sizeof(worker->job->program) + sizeof(FULL_PROGRAM_NAME)];

	text_skip(&program, worker->job->root);
	if (!slash || slash < program.at || !in_root_exists(worker->root_fd, program.at, 0))
		return false;
	snprintf(full, sizeof(full), "%.*s/" FULL_PROGRAM_NAME, (int)(slash - program.at),
		 program.at);
	/* The path may be that of a link or a copy. */
	return !in_root_exists(worker->root_fd, full, 0) &&
	       !in_root_exists(worker->root_fd, "/usr/bin/bootwarm", 0) &&
	       !in_root_exists(worker->root_fd, "/usr/local/bin/bootwarm", 0);
}

void boot_work(const struct boot_job *job, int hold_fd)
{
	struct worker worker = {
		.job = job, .start_ms = sys_uptime_ms(), .hold_fd = hold_fd, .orders_fd = -1
	};
	struct settings *settings = worker.facts.settings = &worker.settings;
	struct fault fault;
	int r;

	worker.root_fd = open(job->root, O_PATH | O_DIRECTORY);
	if (worker.root_fd < 0)
		return boot_stay_out("the root is not mounted");
	if (sys_fadvise(-1, 0, 0, ADVICE_WILL_NEED) == -ENOSYS)
		return boot_stay_out("this kernel lacks CONFIG_ADVISE_SYSCALLS");
	worker.io_fd = open("/proc/self/io", O_RDONLY);
	boot_status_append("started_by=%s\nstart_ms=%" PRIu64, job->by_init ? "init" : "initramfs",
			   worker.start_ms);
	note_earlier_reads();
	settings_init(settings);
	worker.facts.marker = boot_find_marker(worker.root_fd);
	if (stay_out_if_decided(&worker))
		return;
	r = settings_load(worker.root_fd, job->cmdline, settings, &fault);
	if (job->early && (usr_awaits_mount(worker.root_fd) ||
			   state_folder_awaits_mount(worker.root_fd, settings)))
		return boot_leave_to_next_run();
	if (r < 0)
		boot_log("ignoring a setting: %s", fault.text);
	if (stay_out_if_decided(&worker))
		return;
	write_all(hold_fd, &settings->timeout_s, sizeof(settings->timeout_s));
	if (settings->timeout_s == 0)
		settings->wait = WAIT_NONE;
	boot_read_state(&worker.facts, worker.root_fd);
	if (has_only_replayer(&worker))
		worker.facts.trace_fault = ONLY_REPLAYER_TEXT;
	else if (boot_status_fd() < 0)
		worker.facts.trace_fault =
			"neither /run nor devtmpfs (CONFIG_DEVTMPFS) can be written";
	worker.search =
		(struct list_search){ worker.root_fd, settings, .in_initramfs = !job->by_init };
	record_or_replay(&worker);
}
