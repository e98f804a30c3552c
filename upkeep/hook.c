/* Runs a refresh for an update hook, in a worker that cannot fail or hold up the update. */
#include "upkeep/hook.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "fsmap/ostree.h"
#include "setup/setup.h"
#include "upkeep/named.h"
#include "upkeep/state.h"

/* The longest that an updater waits, even for a stalled disk or a list that is locked. */
#define HOOK_MS 120000
#define LEFT_TO_BOOT "the update is not affected; the list is left for the next boot to refresh"

static void announce(const struct hook *hook, const struct refresh *refresh, int result,
		     const struct fault *fault)
{
	if (result < 0)
		sink_send(hook->warnings, "%s", fault->text);
	else
		hook->on_refreshed(refresh);
}

static void refresh_named_list(const char *name, const void *context)
{
	const struct hook *hook = context;
	const struct list_choice choice = { .name = name, .warnings = hook->warnings };
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(choice);
	struct fault fault;

	announce(hook, &refresh, refresh_if_worthwhile(&refresh, &fault), &fault);
}

static void refresh_boot_list(const struct hook *hook, const struct root *root)
{
	const struct list_choice choice = { .root = root->folder, .warnings = hook->warnings };
	AUTO(refresh_done) struct refresh refresh = REFRESH_OF(choice);
	struct fault fault;
	int r = refresh_if_stale(&refresh, &fault);

	refresh_write_status_file(root, "update", r < 0 ? NULL : &refresh);
	announce(hook, &refresh, r, &fault);
	if (r < 0)
		sink_send(hook->warnings, LEFT_TO_BOOT);
}

static bool has_boot_list(const struct root *root, const struct settings *settings)
{
	struct settings from_file;

	/* rd.bootwarm=0 is for this boot only, and the next one still needs a list that fits. */
	settings_load(root->fd, NULL, &from_file, &(struct fault){ "" });
	return setup_is_enabled(root) && from_file.enabled && store_has_list(root, settings) &&
	       !root_is_read_only(root, state_find(root, settings).folder);
}

/*
 * Gives the folder of the system that an update has changed. Under OSTree that is the deployment
 * that boots next, and NULL if this is the running one.
 */
static char *find_updated_system(const struct hook *hook)
{
	AUTO(root_done) struct root given = ROOT_CLOSED, next = ROOT_CLOSED;
	AUTO_FREE char *folder = NULL;
	struct fault fault;

	if (root_open(hook->root, &given, &fault) < 0 ||
	    ostree_find_default_folder(given.folder,
				       given.running && deployment_identify(given.fd, NULL),
				       &folder, &fault) < 0) {
		sink_send(hook->warnings, "%s", fault.text);
		return NULL;
	}
	if (!folder)
		return strdup(given.folder);
	return root_open(folder, &next, NULL) >= 0 && next.running ? NULL : TAKE_PTR(folder);
}

/* A stalled disk can make the worker unkillable, so it keeps none of the updater's descriptors. */
static void work(const struct hook *hook, int output_fd)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO_FREE char *folder = NULL;
	struct state_paths state;
	struct settings settings;
	struct fault fault;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(output_fd, fd);
	closefrom(STDERR_FILENO + 1);
	folder = find_updated_system(hook);
	if (!folder)
		return;
	if (root_open(folder, &root, &fault) < 0)
		return sink_send(hook->warnings, "%s", fault.text);
	root_settings(&root, &settings, &fault);
	if (!settings.hooks)
		return;
	state = state_find(&root, &settings);
	if (state_is_out_of_reach(&root, &state))
		return sink_send(hook->warnings,
				 "cannot use %s: " STATE_OUT_OF_REACH_TEXT "; " LEFT_TO_BOOT,
				 ESCAPED(state.folder));
	refresh_lower_priority();
	if (has_boot_list(&root, &settings))
		refresh_boot_list(hook, &root);
	if (root.running && geteuid() == 0)
		named_visit_all(refresh_named_list, hook, hook->warnings);
}

/* Returns whether the worker ended in time. */
static bool relay_output(int fd, int output_fd)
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
		write_all(output_fd, text, n_bytes);
	}
	return false;
}

void hook_refresh(const struct hook *hook, int output_fd)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	int pipe_fds[2];
	pid_t worker;

	signal(SIGPIPE, SIG_IGN);
	worker = pipe(pipe_fds) < 0 ? -1 : fork();
	if (worker < 0)
		return sink_send(hook->warnings, "cannot refresh: %s; " LEFT_TO_BOOT,
				 error_text(-errno));
	if (worker == 0) {
		work(hook, pipe_fds[1]);
		exit(EXIT_SUCCESS);
	}
	close(pipe_fds[1]);
	if (relay_output(pipe_fds[0], output_fd))
		return;
	kill(worker, SIGKILL);
	sink_send(hook->warnings, "the refresh takes too long; " LEFT_TO_BOOT);
	if (root_open(hook->root, &root, NULL) >= 0)
		refresh_write_status_file(&root, "update", NULL);
}
