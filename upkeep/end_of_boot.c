/* Writes to the FIFOs that the guard and the recorder read until they exit. */
#include "upkeep/end_of_boot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#define FIFO_FLAGS (O_WRONLY | O_NONBLOCK | O_CLOEXEC)

static void await_readers_exit(int fifo_fd)
{
	poll(&(struct pollfd){ .fd = fifo_fd }, 1, -1);
}

int end_of_boot_signal(enum boot_signal message)
{
	AUTO_CLOSE int fd = open(SIGNAL_FIFO_PATH, FIFO_FLAGS);
	int r = fd < 0 ? -errno : 0;

	/* The recorder may exit between the open and the write. */
	signal(SIGPIPE, SIG_IGN);
	r = r ?: write_all(fd, &(char){ message }, 1);
	return r == -ENXIO || r == -EPIPE ? -ENOENT : r ?: TAKE_FD(fd);
}

void end_of_boot_await_saving(int signal_fd)
{
	/* Opening and closing this FIFO makes the guard end the trace if no recorder holds it. */
	closep(&(int){ open(GUARD_FIFO_PATH, FIFO_FLAGS) });
	await_readers_exit(signal_fd);
}

bool end_of_boot_await(void)
{
	AUTO_CLOSE int fd = open(SIGNAL_FIFO_PATH, FIFO_FLAGS);

	if (fd >= 0)
		await_readers_exit(fd);
	return fd >= 0;
}
