/* The entry point of bootwarm-replay, which the initramfs or init runs once the root is mounted. */
#include "replay/boot/boot.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "replay/boot/cmdline.h"
#include "system/boot_decision.h"

#define EXIT_NEEDS_ATTENTION 3

/* Even with timeout=0, the worker needs a moment to open its files before the root switch. */
static uint64_t hold_limit_ms(uint32_t timeout_s)
{
	return MAX(timeout_s, 1) * UINT64_C(1000);
}

/*
 * Holds the root switch until the worker closes the pipe. The worker may first send the timeout of
 * the root's settings. This process never touches the disk, so that no stall can delay it.
 */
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
	boot_status_append("held_ms=%llu", (unsigned long long)held_ms);
}

static int usage(FILE *stream, int status)
{
	fputs("Usage: bootwarm-replay [--early] ROOT\n"
	      "       bootwarm-replay --status | --attach | --probes DISK\n"
	      "Prefetches or records the boot of the root mounted at ROOT, once in a boot. The\n"
	      "initramfs or init runs it; after the boot use 'bootwarm replay'.\n"
	      "  --early   Leave it to a later run if /usr, the state or an overlay is not "
	      "mounted\n"
	      "  --status  Print what it did in this boot; exit with 3 if it did nothing or "
	      "failed\n"
	      "  --attach  Put its files in " RUN_FOLDER ", if it ran before /run was mounted\n"
	      "  --probes  Prefetch what is probed of a disk; udev gives this\n"
	      "See bootwarm(8).\n",
	      stream);
	return status;
}

static int print_status(void)
{
	struct fault summary;
	bool is_healthy = boot_sum_up(&summary);

	if (fputs(summary.text, stdout) < 0 || fflush(stdout) != 0)
		return 1;
	return is_healthy ? 0 : EXIT_NEEDS_ATTENTION;
}

static struct boot_decision decide_by_cmdline(char cmdline[MAX_CMDLINE_BYTES],
					      struct settings *settings)
{
	const struct boot_facts facts = { .settings = settings,
					  .kdump = access("/proc/vmcore", F_OK) == 0 };

	boot_cmdline_gather(cmdline);
	settings_init(settings);
	settings_parse_cmdline(settings, cmdline, NULL);
	return boot_decide(&facts);
}

static void serve_probes(char *program_name, const char *disk)
{
	static char cmdline[MAX_CMDLINE_BYTES];
	struct settings settings;

	if (decide_by_cmdline(cmdline, &settings).action == BOOT_NONE ||
	    settings.disk == DISK_FLASH)
		return;
	boot_process_outlive_switch(program_name);
	boot_serve_probes(disk, settings.deadline_s);
}

/* Returns only in the first process. */
static void start_boot(char *program_name, struct boot_job *job)
{
	static char cmdline[MAX_CMDLINE_BYTES];
	struct settings settings;
	const struct boot_decision decision = decide_by_cmdline(cmdline, &settings);
	int hold[2];
	pid_t worker;

	if (job->early && boot_cmdline_asks_for_overlay(cmdline))
		return;
	job->cmdline = cmdline;
	snprintf(job->program, sizeof(job->program), "%s", program_name);
	if (boot_process_init(program_name) < 0)
		return boot_attach(false);

	worker = decision.action == BOOT_NONE || pipe(hold) < 0 ? -1 : fork();
	if (worker < 0)
		return boot_stay_out(decision.action == BOOT_NONE ? decision.reason
								  : strerror(errno));
	if (worker == 0) {
		close(hold[0]);
		boot_process_detach();
		boot_work(job, hold[1]);
		_exit(0);
	}
	close(hold[1]);
	hold_switch(hold[0], settings.timeout_s);
}

int main(int argc, char *argv[])
{
	const char *option = argc > 1 ? argv[1] : "";
	struct boot_job job = { .root = argv[argc - 1],
				.early = argc == 3 && strcmp(option, "--early") == 0 };
	bool attach = argc == 2 && strcmp(option, "--attach") == 0;

	if (argc == 2 && strcmp(option, "--version") == 0)
		return puts("bootwarm-replay " VERSION) < 0;
	if (argc == 2 && strcmp(option, "--help") == 0)
		return usage(stdout, 0);
	if (argc == 2 && strcmp(option, "--status") == 0)
		return print_status();
	if (argc == 3 && strcmp(option, "--probes") == 0) {
		serve_probes(argv[0], argv[2]);
		return 0;
	}
	if (!attach && (argc != 2 + job.early || job.root[0] != '/'))
		return usage(stderr, 2);

	job.by_init = attach || strcmp(job.root, "/") == 0;
	boot_borrow_mounts(!job.by_init);
	if (attach)
		boot_attach(true);
	else
		start_boot(argv[0], &job);
	boot_return_mounts();
	return 0;
}
