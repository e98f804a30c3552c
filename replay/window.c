/* Starts reads with fadvise(), and waits for them with sendfile(). */
#include "replay/window.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/syscalls.h"

void window_init(struct window *window)
{
	*window = (struct window){ .null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC),
				   .reads_are_counted = access("/proc/self/io", F_OK) == 0 };
}

/* Readahead signals no completion. sendfile() to /dev/null waits for it, and copies nothing. */
static void await_request(struct window *window, const struct request *request)
{
	uint64_t offset_bytes = request->offset_bytes;
	uint64_t end_bytes = offset_bytes + request->length_bytes;
	long r;

	do
		r = sys_sendfile(window->null_fd, request->fd, &offset_bytes,
				 end_bytes - offset_bytes);
	while (r == -EINTR || (r > 0 && offset_bytes < end_bytes));
	window->n_errors += r == -EIO;
	window->out_of_memory |= r == -ENOMEM;
}

static void retire_oldest(struct window *window, bool wait)
{
	const struct window_slot *slot = &window->slots[window->oldest];

	if (wait && slot->needs_waiting)
		await_request(window, &slot->request);
	if (slot->closes_fd)
		close(slot->request.fd);
	window->n_bytes -= slot->request.length_bytes;
	window->n_requests--;
	window->oldest = (window->oldest + 1) % WINDOW_SLOTS;
}

/* Returns whether to wait for the read. Waiting for a cached file would only change its atime. */
static bool start_read(const struct window *window, const struct request *request)
{
	bool always_waits = request->keeps_atime || !window->reads_are_counted;
	long n_blocks = always_waits ? 0 : sys_count_blocks_read();

	sys_fadvise(request->fd, request->offset_bytes, request->length_bytes, ADVICE_WILL_NEED);
	return always_waits || sys_count_blocks_read() != n_blocks;
}

void window_submit(struct window *window, struct request request)
{
	struct window_slot *slot;

	if (window->pause_bytes > 0 && window->undrained_bytes >= window->pause_bytes)
		window_drain(window);
	while (window->n_requests >= window->max_requests || window->n_bytes >= window->max_bytes)
		retire_oldest(window, true);

	slot = &window->slots[(window->oldest + window->n_requests++) % WINDOW_SLOTS];
	*slot = (struct window_slot){ .request = request,
				      .needs_waiting = start_read(window, &request) };
	window->n_bytes += request.length_bytes;
	window->undrained_bytes += request.length_bytes;
}

void window_release_fd(struct window *window, int fd)
{
	for (size_t age = window->n_requests; age-- > 0;) {
		size_t slot = (window->oldest + age) % WINDOW_SLOTS;

		if (window->slots[slot].request.fd == fd) {
			window->slots[slot].closes_fd = true;
			return;
		}
	}
	close(fd);
}

bool window_await_oldest(struct window *window)
{
	if (window->n_requests == 0)
		return false;
	retire_oldest(window, true);
	return true;
}

int window_spare_fds(struct window *window, int any_fd, unsigned n_fds)
{
	AUTO_CLOSE int fd = -1;

	if (n_fds == 0)
		return 0;
	do
		fd = dup(any_fd);
	while (fd < 0 && window_await_oldest(window));
	return fd < 0 ? -errno : window_spare_fds(window, any_fd, n_fds - 1);
}

void window_drain(struct window *window)
{
	while (window->n_requests > 0)
		retire_oldest(window, true);
	window->undrained_bytes = 0;
}

void window_done(struct window *window)
{
	while (window->n_requests > 0)
		retire_oldest(window, false);
	closep(&window->null_fd);
}
