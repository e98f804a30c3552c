/* The entry point of bootwarm-replay, which the initramfs runs once the root is mounted. */
#include "replay/boot/boot.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "replay/boot/cmdline.h"
#include "system/boot_decision.h"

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
	      "       bootwarm-replay --probes DISK\n"
	      "Prefetches or records the boot of the root mounted at ROOT. The initramfs runs it;\n"
	      "on a running system use 'bootwarm replay'. With --early it leaves the work to a\n"
	      "later run if /usr, the state folder or an overlay has yet to be mounted.\n"
	      "With --probes, which udev gives, it prefetches what is probed of a disk.\n"
	      "See bootwarm(8).\n",
	      stream);
	return status;
}

int main(int argc, char *argv[])
{
	static char cmdline[MAX_CMDLINE_BYTES];
	struct settings settings;
	bool early = argc == 3 && strcmp(argv[1], "--early") == 0;
	bool probes = argc == 3 && strcmp(argv[1], "--probes") == 0;
	struct boot_facts facts = { .settings = &settings };
	struct boot_decision decision;
	int hold[2];
	pid_t worker;

	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("bootwarm-replay " VERSION) < 0;
	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		return usage(stdout, 0);
	if (!probes && (argc != 2 + early || argv[argc - 1][0] != '/'))
		return usage(stderr, 2);
	boot_cmdline_gather(cmdline);
	if (early && boot_cmdline_asks_for_overlay(cmdline))
		return 0;
	settings_init(&settings);
	settings_parse_cmdline(&settings, cmdline, NULL);
	facts.kdump = access("/proc/vmcore", F_OK) == 0;
	decision = boot_decide(&facts);
	if (probes && decision.action != BOOT_NONE && settings.disk != DISK_FLASH) {
		boot_process_outlive_switch(argv[0]);
		boot_serve_probes(argv[2], settings.deadline_s);
	}
	if (probes || boot_process_init(argv[0]) < 0)
		return 0;

	worker = decision.action == BOOT_NONE || pipe(hold) < 0 ? -1 : fork();
	if (worker < 0) {
		boot_stay_out(decision.action == BOOT_NONE ? decision.reason : strerror(errno));
	} else if (worker == 0) {
		close(hold[0]);
		boot_process_detach();
		boot_work(argv[argc - 1], cmdline, early, hold[1]);
	} else {
		close(hold[1]);
		hold_switch(hold[0], settings.timeout_s);
	}
	return 0;
}
