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

#include "replay/syscalls.h"

#define MAX_CMDLINE_BYTES (16 * KIB)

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
	fputs("Usage: bootwarm-replay [--early] ROOT\n"
	      "Prefetches or records the boot of the root mounted at ROOT. The initramfs runs it;\n"
	      "on a running system use 'bootwarm replay'. With --early it leaves a root whose /usr "
	      "or\n"
	      "state folder is not mounted yet to a later run. See bootwarm(8).\n",
	      stream);
	return status;
}

int main(int argc, char *argv[])
{
	static char cmdline[MAX_CMDLINE_BYTES];
	struct settings settings;
	bool early = argc == 3 && strcmp(argv[1], "--early") == 0;
	const char *reason;
	int hold[2];
	pid_t worker;

	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("bootwarm-replay " VERSION) < 0;
	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		return usage(stdout, 0);
	if (argc != 2 + early || argv[argc - 1][0] != '/')
		return usage(stderr, 2);
	if (boot_process_init(argv[0]) < 0)
		return 0;

	gather_cmdline(cmdline);
	settings_init(&settings);
	settings_parse_cmdline(&settings, cmdline, NULL);
	reason = boot_reason_to_stay_out(&settings);
	worker = reason || pipe(hold) < 0 ? -1 : fork();
	if (worker < 0) {
		boot_stay_out(reason ?: strerror(errno));
	} else if (worker == 0) {
		close(hold[0]);
		detach();
		boot_work(argv[argc - 1], cmdline, early, hold[1]);
	} else {
		close(hold[1]);
		hold_switch(hold[0], settings.timeout_s);
	}
	return 0;
}
