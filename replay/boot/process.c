/* Lets the replayer outlive the root switch, and writes its log and status file. */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/paths.h"

#define INITRAMFS_MARK "/etc/initrd-release"

static int log_fd = -1, status_fd = -1, run_fd = -1;
static const char *run_folder;
static char *spared_name, replaced_letter;
static volatile sig_atomic_t signalled;

static void note_signal(int number)
{
	signalled = number;
}

void boot_process_outlive_switch(char *program_name)
{
	struct sigaction action = { .sa_handler = note_signal };

	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	action.sa_handler = SIG_IGN;
	sigaction(SIGPIPE, &action, NULL);

	/* At the root switch systemd signals every process whose name does not begin with '@'. */
	if (access(INITRAMFS_MARK, F_OK) == 0) {
		spared_name = program_name;
		replaced_letter = *program_name;
		*program_name = '@';
	}
}

const char *boot_run_path(const char *path)
{
	static char here[64];

	if (run_folder)
		snprintf(here, sizeof(here), "%s%s", run_folder, path + strlen(RUN_FOLDER));
	return here;
}

int boot_process_init(char *program_name)
{
	umask(0);
	run_folder = boot_choose_run_folder();
	if (mkdir(boot_run_path(RUN_FOLDER), 0755) < 0 && errno == EEXIST)
		return -EEXIST;
	run_fd = open(boot_run_path(RUN_FOLDER), O_RDONLY | O_DIRECTORY);
	status_fd = open(boot_run_path(BOOT_STATUS_PATH), O_WRONLY | O_CREAT | O_APPEND, 0644);
	log_fd = open("/dev/kmsg", O_WRONLY);
	boot_process_outlive_switch(program_name);
	return 0;
}

/*
 * systemd stops our unit before the root switch, and warns of processes left in its cgroup. It
 * moves those in the root cgroup to init.scope, which lasts until shutdown.
 */
static void leave_unit(void)
{
	/* cgroup v2, then the two hierarchies in which systemd tracks units under v1. */
	static const char *const paths[] = { "/sys/fs/cgroup/cgroup.procs",
					     "/sys/fs/cgroup/unified/cgroup.procs",
					     "/sys/fs/cgroup/systemd/cgroup.procs" };

	if (access(INITRAMFS_MARK, F_OK) < 0)
		return;
	for (size_t i = 0; i < N_ELEMENTS(paths); i++) {
		AUTO_CLOSE int fd = open(paths[i], O_WRONLY);

		if (fd >= 0)
			write_all(fd, "0", 1);
	}
}

/* Drops the standard streams: a console could send SIGHUP, and a pipe's reader would wait. */
void boot_process_detach(void)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDWR);

	setsid();
	leave_unit();
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null_fd, fd);
}

bool boot_should_stop(void)
{
	/* Drop the name's '@', or shutdown would spare us and our files would block unmounts. */
	if (spared_name && access(INITRAMFS_MARK, F_OK) < 0)
		*TAKE_PTR(spared_name) = replaced_letter;
	return signalled;
}

/* One write, so that the lines of several processes do not mix. */
static void write_line(int fd, const char *prefix, const char *format, va_list arguments)
{
	char line[900];
	size_t length = snprintf(line, sizeof(line), "%s", prefix);

	vsnprintf(line + length, sizeof(line) - length - 1, format, arguments);
	length = strlen(line);
	line[length++] = '\n';
	write_all(fd, line, length);
}

void boot_log(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(log_fd, "<29>bootwarm: ", format, arguments);
	va_end(arguments);
}

void boot_show(const char *format, ...)
{
	AUTO_CLOSE int console_fd = open("/dev/console", O_WRONLY | O_NOCTTY | O_NONBLOCK);
	va_list arguments;

	va_start(arguments, format);
	write_line(console_fd, "bootwarm: ", format, arguments);
	va_end(arguments);
	va_start(arguments, format);
	write_line(log_fd, "<31>bootwarm: ", format, arguments);
	va_end(arguments);
}

bool boot_switch_went_ahead(int hold_fd)
{
	struct pollfd holder = { .fd = hold_fd };

	return poll(&holder, 1, 0) > 0;
}

void boot_status_append(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(status_fd, "", format, arguments);
	va_end(arguments);
}

int boot_status_fd(void)
{
	return status_fd;
}

void boot_remove_run_file(const char *path)
{
	unlinkat(run_fd, path + strlen(RUN_FOLDER "/"), 0);
}

void boot_leave_to_next_run(void)
{
	boot_remove_run_file(BOOT_STATUS_PATH);
	rmdir(boot_run_path(RUN_FOLDER));
}
