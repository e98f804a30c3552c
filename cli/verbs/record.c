/* The record and reset verbs: the life of the machine's own list. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "system/paths.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "upkeep/named.h"
#include "cli/verbs/record_command.h"
#include "setup/setup.h"
#include "upkeep/watch.h"
#include "fsmap/fsmap.h"

static const struct {
	const char *name, *clause;
} endings[] = {
	[RECORD_SETTLED] = { "settled", "the boot had settled" },
	[RECORD_DONE] = { "done", "'bootwarm done' was run" },
	[RECORD_DEADLINE] = { "deadline", "the deadline came" },
	[RECORD_SHUTDOWN] = { "shutdown", "the system was shutting down" },
};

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
		return log_error(-ENOENT, "this boot is not recorded, and bootwarm is not enabled; "
					  "run 'bootwarm enable' and reboot");
	r = leave_request(root, state, exact);
	if (r < 0)
		return r;
	puts("This boot is not being recorded. The next boot will be recorded.");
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

	AUTO_CLOSE int lock_fd __attribute__((unused)) = state_lock_list(root, state);
	remove_unfinished_files(state->list);
	r = root_make_folder(root, state->folder);
	if (r == 0)
		r = list_save(&list, state->list, 0600);
	if (r < 0)
		return fault_set(fault, r, "cannot write %s: %s", ESCAPED(state->list),
				 error_text(r));
	state_forget_boots(root, state);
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
		r = root_write_text(root, RECORDING_STATUS_PATH, text);
	if (r < 0)
		log_note("warning: cannot write " RECORDING_STATUS_PATH ": %s", error_text(r));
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
			   const struct list_totals *totals, uint64_t bulk_bytes)
{
	char text[512];

	fputs("Recorded ", stdout);
	totals_print(totals);
	printf("; ended because %s", endings[result->end].clause);
	if (bulk_bytes > 0)
		printf("; %s of bulk reading left out", SIZE_TEXT(bulk_bytes));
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

/* Until then the profile is kept in memory. A shutdown ends the wait, and gets one last try. */
static void wait_until_writable(const struct root *root, const struct state_paths *state,
				struct record_result *result)
{
	AUTO_CLOSE int mounts_fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), end_fd = -1;
	sigset_t blocked;

	if (!root_is_read_only(root, state->folder))
		return;
	write_report(root, "state=waiting\nreason=the state folder is still read-only\n");
	record_release_waiters(result);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	end_fd = signalfd(-1, &blocked, SFD_CLOEXEC);
	for (bool ending = mounts_fd < 0; !ending && root_is_read_only(root, state->folder);) {
		struct pollfd cues[] = { { end_fd, POLLIN, 0 }, { mounts_fd, POLLPRI, 0 } };

		ending = poll(cues, N_ELEMENTS(cues), -1) < 0 || cues[0].revents;
	}
}

static int record_this_boot(const struct root *root, const struct settings *settings,
			    const struct status_file *boot, const struct options *options)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(page_log_done) struct page_log log = { 0 };
	struct list_totals totals = { 0 };
	struct record_result result;
	struct state_paths state;
	struct figures figures;
	struct fault fault;
	int r;

	watch_prepare_log(&log, boot);
	r = record_boot(settings, &log, &result, &fault);
	/* Not before now: when the recorder starts, a separate /var is not mounted yet. */
	state = state_find(root, settings);
	if (r == -ENOENT && !options->boot)
		return request_next_boot(root, &state, options->exact);
	/* The report is the other recorder's to write. */
	if (r == -EBUSY)
		return log_error(r, "%s; 'bootwarm done' ends that recording", fault.text);
	if (r >= 0) {
		figures = watch_measure(root, &log, &result);
		r = record_name_pages(&log, settings, state.shared_folder, &profile, NULL, &result,
				      &fault);
		figures.of[FIGURE_BULK_BYTES] = log.bulk_bytes;
		watch_report_grain(&log);
	}
	page_log_done(&log);
	if (r >= 0 && options->boot)
		wait_until_writable(root, &state, &result);
	if (r >= 0)
		r = save_profile(root, &state, &profile, &totals, &fault);
	if (r < 0) {
		report_failure(root, r, &fault);
		return r == -EINTR && options->boot ? 0 : r;
	}
	watch_save_figures(root, &state, &figures);
	report_success(root, &result, &totals, figures.of[FIGURE_BULK_BYTES]);
	return 0;
}

/* After a stall, the boot can get here before the initramfs program has chosen what to do. */
static struct status_file load_decided_report(const struct root *root)
{
	for (;;) {
		struct status_file boot = status_file_load(root, BOOT_STATUS_PATH);

		if (status_file_text(&boot, "action") || !root_has_entry(root, GUARD_FIFO_PATH))
			return boot;
		status_file_done(&boot);
		sleep(1);
	}
}

int verb_record(const struct options *options)
{
	AUTO(status_file_done) struct status_file boot = { 0 };
	AUTO(root_done) struct root root = ROOT_CLOSED;
	struct state_paths state;
	struct settings settings;
	int r;

	if (geteuid() != 0)
		return log_error(-EPERM, "recording needs privilege; run this %s",
				 options->n_operands > 0
					 ? "with sudo, and the command and its list stay yours"
					 : "as root");
	r = root_open_or_log(NULL, &root);
	if (r < 0)
		return r;
	root_settings_or_warn(&root, &settings);
	if (!options->boot && settings.lost_exclude)
		return log_error(-EINVAL, "cannot record: " LOST_EXCLUDE_TEXT);
	if (options->n_operands > 0)
		return record_command(&settings, options);
	boot = load_decided_report(&root);
	if (!status_file_is(&boot, "action", "replay"))
		return record_this_boot(&root, &settings, &boot, options);
	if (options->boot)
		return watch_boot(&root, &settings, &boot);
	state = state_find(&root, &settings);
	return request_next_boot(&root, &state, options->exact);
}

static int forget_named(const char *name)
{
	char path[PATH_MAX];
	int r = named_find(name, path);

	if (r < 0)
		return r;
	r = unlink(path) < 0 ? -errno : 0;
	if (r < 0 && r != -ENOENT)
		return log_errno(r, "cannot remove %s", ESCAPED(path));
	printf(r == 0 ? "Removed %s.\n" : "There is no list at %s.\n", ESCAPED(path));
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

	if (options->name)
		return forget_named(options->name);
	r = root_open_or_log(options->root, &root);
	if (r < 0)
		return r;
	root_settings_or_warn(&root, &settings);
	state = state_find(&root, &settings);

	AUTO_CLOSE int lock_fd __attribute__((unused)) = state_lock_list(&root, &state);
	r = root_remove(&root, state.list, 0);
	if (r < 0 && r != -ENOENT)
		return log_errno(r, "cannot remove %s", ESCAPED(state.list));
	state_forget_boots(&root, &state);
	printf(r == 0 ? "Removed %s.\n" : "There is no list at %s.\n", ESCAPED(state.list));

	other_fd = locate_list(root.fd, &settings, other);
	r = other_fd == -ENOENT ? 0 : leave_request(&root, &state, false);
	if (r < 0)
		return r;
	if (setup_is_enabled(&root) && settings.enabled)
		puts("The next boot will be recorded.");
	return 0;
}
