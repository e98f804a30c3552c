/* The record, done and reset verbs: the life of the machine's own list. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "blocklist/paths.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "cli/setup.h"
#include "fsmap/fsmap.h"
#include "record/record.h"

struct state_paths {
	const char *folder;
	char list[LOCATED_PATH_BYTES], request[LOCATED_PATH_BYTES];
};

static const struct {
	const char *name, *clause;
} endings[] = {
	[RECORD_SETTLED] = { "settled", "the boot had settled" },
	[RECORD_DONE] = { "done", "'bootwarm done' was run" },
	[RECORD_DEADLINE] = { "deadline", "the deadline came" },
	[RECORD_SHUTDOWN] = { "shutdown", "the system was shutting down" },
};

static struct state_paths find_state(const struct root *root, const struct settings *settings)
{
	struct state_paths state = { .folder = locate_state_folder(root->fd, settings) };

	snprintf(state.list, sizeof(state.list), "%s/" LIST_NAME, state.folder);
	snprintf(state.request, sizeof(state.request), "%s/" RECORD_REQUEST_NAME, state.folder);
	return state;
}

static int leave_request(const struct root *root, const struct state_paths *state, bool exact)
{
	int r = root_make_folder(root, state->folder);

	if (r == 0)
		r = root_write_text(root, state->request, exact ? "exact = yes\n" : "");
	return r < 0 ? log_write_error(r, state->request) : 0;
}

static int request_next_boot(const struct root *root, const struct state_paths *state, bool exact)
{
	struct fault fault;
	int r;

	r = record_check_kernel(&fault);
	if (r >= 0 && exact)
		r = record_check_exact(&fault);
	if (r < 0)
		return log_error(r, "this kernel cannot record: %s", fault.text);
	if (!setup_is_enabled(root))
		return log_error(-ENOENT, "this boot is not traced, and bootwarm is not enabled; "
					  "run 'bootwarm enable' and reboot");
	r = leave_request(root, state, exact);
	if (r < 0)
		return r;
	puts("This boot is not being traced. The next boot will be recorded.");
	return 0;
}

static int save_profile(const struct root *root, const struct state_paths *state,
			const struct profile *profile, struct list_totals *ret, struct fault *fault)
{
	const struct fsmap_listener silent = { 0 };
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	AUTO(list_done) struct list list = { 0 };
	int r;

	r = fsmap_open_root("/", &map, fault);
	if (r >= 0)
		r = fsmap_build_list(map, profile, &silent, &list, fault);
	if (r < 0)
		return r;
	*ret = totals_of_list(&list);
	if (ret->data_bytes == 0)
		return fault_set(fault, -ENODATA, "no file was read from a local disk");

	r = root_make_folder(root, state->folder);
	if (r == 0)
		r = list_save(&list, state->list, 0600);
	if (r < 0)
		return fault_set(fault, r, "cannot write %s: %s", ESCAPED(state->list),
				 error_text(r));
	r = root_remove(root, state->request, 0);
	if (r < 0 && r != -ENOENT)
		log_note("warning: cannot remove %s, so the next boot is recorded too: %s",
			 ESCAPED(state->request), error_text(r));
	return 0;
}

static void write_report(const struct root *root, const char *text)
{
	int r = root_make_folder(root, RUN_FOLDER);

	if (r == 0)
		r = root_write_text(root, RECORD_REPORT_PATH, text);
	if (r < 0)
		log_note("warning: cannot write " RECORD_REPORT_PATH ": %s", error_text(r));
}

static void report_failure(const struct root *root, int error, const struct fault *fault)
{
	char text[ESCAPED_BYTES];

	log_note("nothing was recorded: %s", fault->text);
	snprintf(text, sizeof(text), "state=%s\nreason=%s\n",
		 error == -EINTR ? "interrupted" : "failed", PRINTABLE(fault->text));
	write_report(root, text);
}

static void report_success(const struct root *root, const struct record_result *result,
			   const struct list_totals *totals)
{
	char text[512];

	fputs("Recorded ", stdout);
	totals_print(totals);
	printf("; ended because %s", endings[result->end].clause);
	if (result->n_lost_events > 0)
		printf("; %" PRIu64 " trace event%s lost", result->n_lost_events,
		       plural(result->n_lost_events));
	if (result->n_unnamed_files > 0)
		printf("; %" PRIu64 " file%s could not be named", result->n_unnamed_files,
		       plural(result->n_unnamed_files));
	puts(".");

	snprintf(text, sizeof(text),
		 "state=saved\nend=%s\nfiles=%" PRIu64 "\ndata_bytes=%" PRIu64
		 "\nmetadata_bytes=%" PRIu64 "\nevents=%" PRIu64 "\nlost_events=%" PRIu64
		 "\nunnamed_files=%" PRIu64 "\n",
		 endings[result->end].name, totals->n_files, totals->data_bytes,
		 totals->metadata_bytes, result->n_events, result->n_lost_events,
		 result->n_unnamed_files);
	write_report(root, text);
}

int verb_record(const struct options *options)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(page_log_done) struct page_log log = { 0 };
	AUTO(root_done) struct root root = ROOT_CLOSED;
	struct list_totals totals = { 0 };
	struct record_result result;
	struct state_paths state;
	struct settings settings;
	struct fault fault;
	int r;

	if (geteuid() != 0)
		return log_error(-EPERM, "recording needs privilege; run this as root");
	r = root_open(NULL, &root);
	if (r < 0)
		return r;
	root_settings_or_warn(&root, &settings);

	r = record_boot(&settings, &log, &result, &fault);
	/* Not before now: when the recorder starts, a separate /var is not mounted yet. */
	state = find_state(&root, &settings);
	if (r == -ENOENT && !options->boot)
		return request_next_boot(&root, &state, options->exact);
	/* The report is the other recorder's to write. */
	if (r == -EBUSY)
		return log_error(r, "%s; 'bootwarm done' ends that recording", fault.text);
	if (r >= 0)
		r = record_name_pages(&log, &settings, state.folder, &profile, &result, &fault);
	page_log_done(&log);
	if (r >= 0)
		r = save_profile(&root, &state, &profile, &totals, &fault);
	if (r < 0) {
		report_failure(&root, r, &fault);
		return r == -EINTR && options->boot ? 0 : r;
	}
	report_success(&root, &result, &totals);
	return 0;
}

static void wait_for_recorder(int signal_fd)
{
	int guard_fd = open(GUARD_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

	/* If there is no recorder, this tells the guard not to wait for one either. */
	closep(&guard_fd);
	/* The FIFO reports an error once both, its only readers, have exited. */
	poll(&(struct pollfd){ .fd = signal_fd }, 1, -1);
}

int verb_done(const struct options *options)
{
	const char message = options->settle ? BOOT_SIGNAL_FINISHED : BOOT_SIGNAL_DONE;
	AUTO_CLOSE int fd = -1;
	int r;

	/* The recorder may go between the open and the write. */
	signal(SIGPIPE, SIG_IGN);
	fd = open(SIGNAL_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	r = fd < 0 ? -errno : write_all(fd, &message, sizeof(message));
	if (r == -ENOENT || r == -ENXIO || r == -EPIPE)
		puts("Nothing is being recorded.");
	else if (r < 0)
		return log_write_error(r, SIGNAL_FIFO_PATH);
	else
		puts(options->settle ? "The recording ends after the settling time."
				     : "The recording ends now.");
	if (r == 0 && options->wait)
		wait_for_recorder(fd);
	return 0;
}

int verb_reset(const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO_CLOSE int other_fd = -1;
	char other[LOCATED_PATH_BYTES];
	struct state_paths state;
	struct settings settings;
	int r;

	r = root_open(options->root, &root);
	if (r < 0)
		return r;
	root_settings_or_warn(&root, &settings);
	state = find_state(&root, &settings);

	r = root_remove(&root, state.list, 0);
	if (r < 0 && r != -ENOENT)
		return log_errno(r, "cannot remove %s", ESCAPED(state.list));
	printf(r == 0 ? "Removed %s.\n" : "There is no list at %s.\n", ESCAPED(state.list));

	other_fd = locate_list(root.fd, &settings, other);
	r = other_fd == -ENOENT ? 0 : leave_request(&root, &state, false);
	if (r < 0)
		return r;
	if (setup_is_enabled(&root) && settings.enabled)
		puts("The next boot will be recorded.");
	return 0;
}
