/*
 * bootwarm-replay, which the initramfs runs once the root is mounted. The first process only holds
 * the root switch. It never touches the disk, so that no stall or crash can keep it past its time.
 */
#include "replay/boot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "blocklist/paths.h"
#include "replay/engine.h"
#include "replay/locate.h"
#include "replay/syscalls.h"

#define MAX_CMDLINE_BYTES (16 * KIB)

struct worker {
	struct settings settings;
	int root_fd;
	int hold_fd; /* closing it lets the root switch go ahead */
	bool reading;
};

static void append_options(char *cmdline, int dir_fd, const char *path)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes, length = strlen(cmdline);

	if (read_whole_file(dir_fd, path, MAX_CMDLINE_BYTES, &text, &n_bytes) < 0)
		return;
	for (char *rest = text, *line; (line = strsep(&rest, "\n")); length = strlen(cmdline))
		if (line[0] != '#')
			snprintf(cmdline + length, MAX_CMDLINE_BYTES - length, " %s", line);
}

/* dracut takes kernel options from files in the initramfs too. The kernel's own win. */
static void gather_cmdline(char *cmdline)
{
	DIR *folder = opendir("/etc/cmdline.d");

	append_options(cmdline, AT_FDCWD, "/etc/cmdline");
	for (struct dirent *entry; folder && (entry = readdir(folder));)
		if (fnmatch("*.conf", entry->d_name, 0) == 0)
			append_options(cmdline, dirfd(folder), entry->d_name);
	if (folder)
		closedir(folder);
	append_options(cmdline, AT_FDCWD, "/proc/cmdline");
}

static const char *reason_to_stay_out(const struct settings *settings)
{
	if (!settings->enabled)
		return "turned off by a setting";
	if (settings->rescue)
		return "this is a rescue or maintenance boot";
	if (access("/proc/vmcore", F_OK) == 0)
		return "this is a kdump kernel";
	return NULL;
}

static void stay_out(const char *reason)
{
	boot_log("doing nothing: %s", reason);
	boot_report("action=none\nreason=%s", reason);
}

/* Returns false if the kernel cannot record, and says why. */
static bool start_recording(const struct worker *worker, const char *reason)
{
	const int fds[] = { worker->root_fd, worker->hold_fd };
	struct fault fault;

	if (boot_trace_start(&worker->settings, fds, N_ELEMENTS(fds), &fault) < 0) {
		boot_log("%s; cannot record: %s", reason, fault.text);
		boot_report("action=none\nreason=%s; cannot record: %s", reason, fault.text);
		return false;
	}
	boot_log("%s; recording this boot", reason);
	boot_report("action=record\nreason=%s", reason);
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

static int on_progress(void *context, const struct replay_result *so_far)
{
	struct worker *worker = context;

	if (!worker->reading)
		boot_report("action=replay\nstate=running\nmode=%s\ndisk=%s",
			    worker->settings.mode == MODE_DEVICE ? "device" : "auto",
			    disk_name(so_far->disk));
	worker->reading = true;
	if (!so_far->awaited)
		closep(&worker->hold_fd);
	if (boot_should_stop())
		return -EINTR;
	return so_far->awaited && switch_went_ahead(worker) ? REPLAY_NOT_AWAITED : 0;
}

static void report_replay(const struct replay_result *result, uint64_t elapsed_ms)
{
	const char *reason = result->reason;

	boot_log("prefetched %llu KiB of %llu files and %llu KiB of metadata in %llu ms%s%s",
		 (unsigned long long)(result->data_bytes / KIB),
		 (unsigned long long)result->n_files,
		 (unsigned long long)(result->metadata_bytes / KIB), (unsigned long long)elapsed_ms,
		 reason ? "; " : "", reason ?: "");
	if (reason)
		boot_report("reason=%s", reason);
	boot_report("data_bytes=%llu\nmetadata_bytes=%llu\nfiles=%llu\nskipped_files=%llu\n"
		    "batches=%llu\nreplay_ms=%llu\nstate=finished",
		    (unsigned long long)result->data_bytes,
		    (unsigned long long)result->metadata_bytes, (unsigned long long)result->n_files,
		    (unsigned long long)result->n_skipped_files,
		    (unsigned long long)result->n_batches, (unsigned long long)elapsed_ms);
}

static int load_list(const struct worker *worker, char *path, struct list *ret, struct fault *fault)
{
	AUTO_CLOSE int fd = locate_list(worker->root_fd, &worker->settings, path);

	if (fd == -ENOENT && access(VENDOR_LIST_PATH, F_OK) == 0) {
		snprintf(path, LOCATED_PATH_BYTES, "initramfs:" VENDOR_LIST_PATH);
		fd = open(VENDOR_LIST_PATH, O_RDONLY);
	}
	if (fd < 0)
		return fault_set(fault, fd, "%s",
				 fd == -ENOENT ? "it does not exist" : strerror(-fd));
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
	uint64_t start_ms = sys_uptime_ms();
	char path[LOCATED_PATH_BYTES];
	struct replay_result result;
	struct fault fault;
	int r;

	r = load_list(worker, path, &list, &fault);
	if (r >= 0 && list.n_extents == 0)
		r = fault_set(&fault, -ENODATA, "it lists nothing");
	if (r >= 0) {
		boot_report("list=%s", path);
		r = replay_run(&job, &result, &fault);
	}

	if (r >= 0) {
		report_replay(&result, sys_uptime_ms() - start_ms);
	} else if (worker->reading) {
		boot_log("prefetch stopped: %s", fault.text);
		boot_report("state=stopped\nreason=%s", fault.text);
	} else {
		return fault_set(why_unusable, r, "cannot use the list %s: %s", path, fault.text);
	}
	return 0;
}

static void work(const char *root, const char *cmdline, int hold_fd)
{
	struct worker worker = { .hold_fd = hold_fd };
	const struct settings *settings = &worker.settings;
	const char *reason;
	struct fault fault;
	bool requested;
	int r;

	worker.root_fd = open(root, O_PATH | O_DIRECTORY);
	if (worker.root_fd < 0)
		return stay_out("the root is not mounted");
	if (locate_settings(worker.root_fd, cmdline, &worker.settings, &fault) < 0)
		boot_log("ignoring a setting: %s", fault.text);
	reason = reason_to_stay_out(settings);
	if (reason)
		return stay_out(reason);
	write_all(hold_fd, &settings->timeout_s, sizeof(settings->timeout_s));
	if (settings->timeout_s == 0)
		worker.settings.wait = WAIT_NONE;

	requested = locate_record_request(worker.root_fd, &worker.settings) || settings->record;
	if (requested && start_recording(&worker, "a new recording was asked for"))
		return;
	r = replay_list(&worker, &fault);
	/* A recording goes to the machine's own list, and would never mend the one that is named.
	 */
	if (r < 0 && TAKE(worker.settings.list[0], '\0') && replay_list(&worker, NULL) >= 0)
		return boot_log("%s; used the next in the search order", fault.text);
	if (r >= 0)
		return;
	/* A trace that began after the switch would miss the start of the boot. */
	if (requested || switch_went_ahead(&worker))
		stay_out(fault.text);
	else
		start_recording(&worker, fault.text);
}

/* Even with no time for reading, the worker has to open what it needs before the initramfs goes. */
static uint64_t hold_limit_ms(uint32_t timeout_s)
{
	return MAX(timeout_s, 1) * UINT64_C(1000);
}

/* The worker may send a new timeout, having read the root's settings, and then hangs up. */
static void hold_switch(int hold_fd, uint32_t timeout_s)
{
	struct pollfd worker = { .fd = hold_fd, .events = POLLIN };
	uint64_t start_ms = sys_uptime_ms(), held_ms = 0;
	bool released = false;

	while (!released && held_ms < hold_limit_ms(timeout_s) && !boot_should_stop()) {
		if (poll(&worker, 1, hold_limit_ms(timeout_s) - held_ms) > 0)
			released = read(hold_fd, &timeout_s, sizeof(timeout_s)) <= 0;
		held_ms = sys_uptime_ms() - start_ms;
	}
	boot_report("held_ms=%llu", (unsigned long long)held_ms);
}

/* A process that kept the console or the journal's pipe would be hung up on, or waited for. */
static void detach(void)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDWR);

	setsid();
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null_fd, fd);
}

static int usage(FILE *stream, int status)
{
	fputs("Usage: bootwarm-replay ROOT\n"
	      "Prefetches or records the boot of the root mounted at ROOT. The initramfs runs it;\n"
	      "on a running system use 'bootwarm replay'. See bootwarm(8).\n",
	      stream);
	return status;
}

int main(int argc, char *argv[])
{
	static char cmdline[MAX_CMDLINE_BYTES];
	struct settings settings;
	const char *reason;
	int hold[2];
	pid_t worker;

	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("bootwarm-replay " VERSION) < 0;
	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		return usage(stdout, 0);
	if (argc != 2 || argv[1][0] != '/')
		return usage(stderr, 2);
	if (boot_process_init(argv[0]) < 0)
		return 0;

	gather_cmdline(cmdline);
	settings_init(&settings);
	settings_parse_cmdline(&settings, cmdline, NULL);
	reason = reason_to_stay_out(&settings);
	worker = reason || pipe(hold) < 0 ? -1 : fork();
	if (worker < 0) {
		stay_out(reason ?: strerror(errno));
	} else if (worker == 0) {
		close(hold[0]);
		detach();
		work(argv[1], cmdline, hold[1]);
	} else {
		close(hold[1]);
		hold_switch(hold[0], settings.timeout_s);
	}
	return 0;
}
