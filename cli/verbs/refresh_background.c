/* Runs a refresh for an update hook, in a worker that cannot fail or hold up the update. */
#include "cli/verbs/refresh_background.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "setup/setup.h"
#include "upkeep/named.h"

/* The longest that an updater waits, even for a stalled disk or a list that is locked. */
#define HOOK_MS 120000
#define LEFT_TO_BOOT "the update is not affected; the list is left for the next boot to refresh"

void print_refresh(const struct refresh *refresh)
{
	size_t n_stale = refresh->staleness.n_entries;

	if (!refresh->is_saved)
		return;
	printf("Refreshed %s: %zu stale %s updated", ESCAPED(refresh->chosen.path), n_stale,
	       n_stale == 1 ? "entry" : "entries");
	if (refresh->has_learnt)
		printf(", %s added and %s dropped", SIZE_TEXT(refresh->learnt.added_bytes),
		       SIZE_TEXT(refresh->learnt.dropped_bytes));
	fputs("; it holds ", stdout);
	totals_print(&refresh->totals);
	puts(".");
	/* The hook forks for each user, and the children end with _exit(). */
	fflush(stdout);
}

void refresh_named_list(const char *name)
{
	const struct list_choice choice = { .name = name, .warnings = &stderr_sink };
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(choice);
	struct fault fault;

	log_fault(refresh_if_worthwhile(&refresh, &fault), &fault);
	print_refresh(&refresh);
}

static void refresh_boot_list(const struct root *root, const struct options *options)
{
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(list_choice_of(options));
	struct fault fault;
	int r = log_fault(refresh_if_stale(&refresh, &fault), &fault);

	refresh_write_status_file(root, "update", r < 0 ? NULL : &refresh);
	if (r < 0)
		log_note(LEFT_TO_BOOT);
	print_refresh(&refresh);
}

/* A stalled disk can make the worker unkillable, so it keeps none of the updater's descriptors. */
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
	refresh_lower_priority();
	if (setup_is_enabled(&root) && refresh_is_wanted_after_update(&root, &settings))
		refresh_boot_list(&root, options);
	if (root.running && geteuid() == 0)
		named_visit_all(refresh_named_list, &stderr_sink);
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

int refresh_as_hook(const struct options *options)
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
		refresh_write_status_file(&root, "update", NULL);
	return 0;
}
