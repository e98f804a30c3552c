/* Turns the trace of a recorded boot into the own list, and writes the recording's status file. */
#include "upkeep/recording.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "fsmap/fsmap.h"
#include "setup/setup.h"
#include "system/paths.h"
#include "upkeep/store.h"

static const char *const end_names[] = {
	[RECORD_SETTLED] = "settled",
	[RECORD_DONE] = "done",
	[RECORD_DEADLINE] = "deadline",
	[RECORD_SHUTDOWN] = "shutdown",
};

static int request_recording(const struct root *root, const struct settings *settings, bool exact,
			     struct fault *fault)
{
	struct state_paths state = state_find(root, settings);

	return describe_write(state_request_recording(root, &state, exact), state.request, NULL,
			      fault);
}

static int save_profile(const struct traced_boot *boot, const struct state_paths *state,
			const struct profile *profile, struct list_totals *ret, struct fault *fault)
{
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	AUTO(list_done) struct list list = { 0 };
	int r = fsmap_open_root("/", &map, fault);

	if (r >= 0)
		r = fsmap_build_list(map, profile, NULL, &list, fault);
	if (r < 0)
		return r;
	*ret = totals_of_list(&list);
	if (ret->data_bytes == 0)
		return fault_set(fault, -ENODATA, "no file was read from a local disk");
	r = store_save_own(boot->root, boot->settings, &list, fault);
	if (r < 0)
		return r;
	r = root_remove(boot->root, state->request, 0);
	if (r < 0 && r != -ENOENT)
		sink_send(boot->warnings,
			  "warning: cannot remove %s, so the next boot is recorded too: %s",
			  ESCAPED(state->request), error_text(r));
	return 0;
}

static void write_status_file(const struct traced_boot *boot, const char *text)
{
	int r = root_make_folder(boot->root, RUN_FOLDER)
			?: root_write_text(boot->root, RECORDING_STATUS_PATH, text);

	if (r < 0)
		sink_send(boot->warnings, "warning: cannot write " RECORDING_STATUS_PATH ": %s",
			  error_text(r));
}

/* Waits until the folder is writable, or until a shutdown. The caller then tries to save. */
static void wait_until_writable(const struct traced_boot *boot, const char *folder,
				struct record_result *result)
{
	AUTO_CLOSE int mounts_fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), end_fd = -1;
	sigset_t blocked;

	if (!root_is_read_only(boot->root, folder))
		return;
	write_status_file(boot, "state=waiting\nreason=the state folder is still read-only\n");
	record_release_waiters(result);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	end_fd = signalfd(-1, &blocked, SFD_CLOEXEC);
	for (bool ending = mounts_fd < 0; !ending && root_is_read_only(boot->root, folder);) {
		struct pollfd events[] = { { end_fd, POLLIN, 0 }, { mounts_fd, POLLPRI, 0 } };

		ending = poll(events, N_ELEMENTS(events), -1) < 0 || events[0].revents;
	}
}

int record_this_boot(const struct traced_boot *boot, bool as_service, struct recording *ret,
		     struct fault *fault)
{
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(page_log_done) struct page_log log = watch_new_log(boot);
	struct record_result *result = &ret->result;
	struct state_paths state;
	struct figures figures;
	int r;

	r = record_boot(boot->settings, &log, result, fault);
	if (r == -EBUSY || (r == -ENOENT && !as_service))
		return r;
	/* Find the state folder only now: a separate /var is mounted after the recorder starts. */
	state = state_find(boot->root, boot->settings);
	if (r >= 0) {
		figures = watch_measure(boot, &log, result);
		r = record_name_pages(&log, boot->settings, state.shared_folder, &profile, NULL,
				      result, fault);
		ret->bulk_bytes = figures.of[FIGURE_BULK_BYTES] = log.bulk_bytes;
		watch_correct_grain(&log);
	}
	page_log_done(&log);
	if (r >= 0 && as_service)
		wait_until_writable(boot, state.folder, result);
	if (r >= 0)
		r = save_profile(boot, &state, &profile, &ret->totals, fault);
	if (r < 0) {
		write_status_file(boot, PATH_OF("state=%s\nreason=%.2000s\n",
						r == -EINTR ? "interrupted" : "failed",
						PRINTABLE(fault->text)));
		/* To the caller these errors would mean "not traced" and "already recording". */
		return r == -ENOENT || r == -EBUSY ? -EIO : r;
	}
	watch_save_figures(boot, &state, &figures);
	write_status_file(
		boot, PATH_OF("state=saved\nend=%s\nfiles=%" PRIu64 "\ndata_bytes=%" PRIu64
			      "\nmetadata_bytes=%" PRIu64 "\nevents=%" PRIu64
			      "\nlost_events=%" PRIu64 "\nunnamed_files=%" PRIu64 "\n",
			      end_names[result->end], ret->totals.n_files, ret->totals.data_bytes,
			      ret->totals.metadata_bytes, result->n_events, result->n_lost_events,
			      result->n_unnamed_files));
	return 0;
}

int record_next_boot(const struct root *root, const struct settings *settings, bool exact,
		     struct fault *fault)
{
	struct fault cause;
	int r = trace_check_kernel(&cause) ?: exact ? trace_check_exact(&cause) : 0;

	if (r < 0)
		return fault_set(fault, r, "this kernel cannot record: %s", cause.text);
	if (!setup_is_enabled(root))
		return fault_set(fault, -ENOENT,
				 "this boot is not recorded, and bootwarm is not enabled; "
				 "run 'bootwarm enable' and reboot");
	return request_recording(root, settings, exact, fault);
}

int record_after_reset(const struct root *root, const struct settings *settings,
		       struct fault *fault)
{
	return store_has_list(root, settings) ? request_recording(root, settings, false, fault) : 0;
}
