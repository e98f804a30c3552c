/* The done verb: tells the recorder that the boot is over. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "system/paths.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "system/status_file.h"

static void wait_for_recorder(int signal_fd)
{
	int guard_fd = open(GUARD_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

	/* Opening and closing the FIFO makes the guard end the trace if no recorder holds it. */
	closep(&guard_fd);
	/* poll() returns when the FIFO's readers, the guard and the recorder, have exited. */
	poll(&(struct pollfd){ .fd = signal_fd }, 1, -1);
}

int verb_done(const struct options *options)
{
	const char message = options->settle ? BOOT_SIGNAL_FINISHED : BOOT_SIGNAL_DONE;
	AUTO(status_file_done) struct status_file boot = { 0 };
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO_CLOSE int fd = -1;
	bool only_watched;
	int r;

	r = root_open_or_log(NULL, &root);
	if (r < 0)
		return r;
	boot = status_file_load(&root, BOOT_STATUS_PATH);
	only_watched = status_file_is(&boot, "action", "replay");
	if (only_watched && options->shutdown)
		return 0;

	/* The recorder may exit between the open and the write. */
	signal(SIGPIPE, SIG_IGN);
	fd = open(SIGNAL_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	r = fd < 0 ? -errno : write_all(fd, &message, sizeof(message));
	if (r == -ENOENT || r == -ENXIO || r == -EPIPE)
		puts("Nothing is being recorded.");
	else if (r < 0)
		return log_write_result(r, SIGNAL_FIFO_PATH);
	else
		printf("The %s ends %s.\n", only_watched ? "measuring of this boot" : "recording",
		       options->settle ? "once the reading has died down" : "now");
	if (r == 0 && (options->wait || options->shutdown))
		wait_for_recorder(fd);
	return 0;
}
