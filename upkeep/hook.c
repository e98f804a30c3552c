#include "upkeep/hook.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/message.h"
#include "upkeep/named.h"
#include "setup/setup.h"
#include "upkeep/state.h"
#include "upkeep/after_boot.h"
#include "base/syscalls.h"

/* An updater waits no longer, whatever the disk does or whoever holds the lock. */
#define HOOK_MS 120000
#define LEFT_TO_BOOT "the update is not affected; the list is left for the next boot to mend"

static bool boot_wants_it(const struct root *root, const struct settings *settings)
{
	struct settings lasting;

	/* rd.bootwarm=0 is for this boot alone, and the next still wants a list that fits. */
	locate_settings(root->fd, NULL, &lasting, &(struct fault){ "" });
	return setup_is_enabled(root) && lasting.enabled && upkeep_has_list(root, settings) &&
	       !root_is_read_only(root, state_find(root, settings).folder);
}

static void refresh(const struct root *root, const struct options *options)
{
	AUTO(mending_done) struct mending mending = NO_MENDING;
	int r;

	r = mending_begin(&mending, options, LOAD_LOCKED);
	if (r >= 0 && mending.staleness.n_entries > 0)
		r = mending_save(&mending);
	upkeep_report(root, "update", r < 0 ? NULL : &mending, mending.staleness.n_entries, NULL);
	if (r < 0)
		log_note(LEFT_TO_BOOT);
	else if (mending.staleness.n_entries > 0)
		upkeep_print_refresh(&mending, NULL);
}

/* It keeps none of the updater's pipes or locks, since a stalled disk can make it unkillable. */
static void work(int output_fd, const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	struct settings settings;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(output_fd, fd);
	closefrom(STDERR_FILENO + 1);
	if (root_open_or_log(options->root, &root) < 0)
		return;
	root_settings(&root, &settings, &(struct fault){ "" });
	if (!settings.hooks)
		return;
	upkeep_lower_cpu_priority();
	upkeep_lower_io_priority();
	if (boot_wants_it(&root, &settings))
		refresh(&root, options);
	if (root.running && geteuid() == 0)
		named_visit_all(upkeep_refresh_named);
}

/* Returns whether the worker ended in time. */
static bool relay_output(int fd)
{
	uint64_t end_ms = sys_uptime_ms() + HOOK_MS;

	for (uint64_t now_ms; (now_ms = sys_uptime_ms()) < end_ms;) {
		char text[4096];
		ssize_t n_bytes;

		if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, end_ms - now_ms) <= 0)
			continue;
		n_bytes = read(fd, text, sizeof(text));
		if (n_bytes <= 0)
			return true;
		write_all(STDERR_FILENO, text, n_bytes);
	}
	return false;
}

int hook_after_update(const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	int output[2];
	pid_t worker;

	signal(SIGPIPE, SIG_IGN);
	worker = pipe(output) < 0 ? -1 : fork();
	if (worker < 0) {
		log_note("cannot refresh: %s; " LEFT_TO_BOOT, error_text(-errno));
		return 0;
	}
	if (worker == 0) {
		work(output[1], options);
		exit(EXIT_SUCCESS);
	}
	close(output[1]);
	if (relay_output(output[0]))
		return 0;
	kill(worker, SIGKILL);
	log_note("the refresh takes too long; " LEFT_TO_BOOT);
	if (root_open_or_log(options->root, &root) >= 0)
		upkeep_report(&root, "update", NULL, false, NULL);
	return 0;
}
