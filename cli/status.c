/* The status verb: gathers the facts once, then prints them as text or as JSON. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "blocklist/paths.h"
#include "cli/lists.h"
#include "cli/message.h"
#include "cli/run_report.h"
#include "cli/setup.h"
#include "cli/status_figures.h"
#include "replay/target.h"

#define HEADING "%-18s"

enum list_state {
	LIST_USABLE,
	LIST_ABSENT,
	LIST_UNUSABLE,
	LIST_CLOSED, /* to this user */
};

struct status {
	bool enabled, partly_enabled, tracing, watching, requested, read_only, bad_settings;
	struct settings settings;
	struct fault settings_fault;
	enum list_state list_state;
	char list_path[LOCATED_PATH_BYTES];
	struct fault list_fault;
	struct list_totals totals;
	struct run_report boot, recording, refresh;
	struct measured measured;
};

struct next_boot {
	const char *action; /* NULL if unknown */
	const char *reason;
};

static const struct report_field boot_fields[] = {
	{ "action", UNIT_TEXT, NULL },
	{ "reason", UNIT_TEXT, "Reason:" },
	{ "state", UNIT_TEXT, "State:" },
	{ "list", UNIT_PATH, "List:" },
	{ "grain_bytes", UNIT_BYTES, "Use seen to:" },
	{ "mode", UNIT_TEXT, "Mode:" },
	{ "disk", UNIT_TEXT, "Disk:" },
	{ "files", UNIT_COUNT, "Files:" },
	{ "skipped_files", UNIT_COUNT, "Skipped files:" },
	{ "changed_files", UNIT_COUNT, "Changed files:" },
	{ "data_bytes", UNIT_BYTES, "Data:" },
	{ "metadata_bytes", UNIT_BYTES, "Metadata:" },
	{ "batches", UNIT_COUNT, "Batches:" },
	{ "replay_ms", UNIT_MS, "Reading took:" },
	{ "held_ms", UNIT_MS, "Boot waited:" },
	{ "unwatched", UNIT_TEXT, NULL },
	{ 0 },
};

static const struct report_field recording_fields[] = {
	{ "reason", UNIT_TEXT, "Reason:" },
	{ "end", UNIT_TEXT, "Ended by:" },
	{ "files", UNIT_COUNT, "Files:" },
	{ "data_bytes", UNIT_BYTES, "Data:" },
	{ "metadata_bytes", UNIT_BYTES, "Metadata:" },
	{ "events", UNIT_COUNT, "Events:" },
	{ "lost_events", UNIT_COUNT, "Lost events:" },
	{ "unnamed_files", UNIT_COUNT, "Unnamed files:" },
	{ 0 },
};

static const struct report_field refresh_fields[] = {
	{ "after", UNIT_TEXT, NULL },
	{ "state", UNIT_TEXT, NULL },
	{ "stale_entries", UNIT_COUNT, "Stale entries:" },
	{ "stale_bytes", UNIT_BYTES, "Stale data:" },
	{ "added_bytes", UNIT_BYTES, "Added:" },
	{ "dropped_bytes", UNIT_BYTES, "Dropped:" },
	{ 0 },
};

static void status_done(struct status *status)
{
	run_report_done(&status->boot);
	run_report_done(&status->recording);
	run_report_done(&status->refresh);
	measured_done(&status->measured);
}

/* A mere folder is yet to become a file system, so the disk that holds it now says nothing. */
static bool is_for_another_filesystem(const struct root *root, const struct list *list)
{
	AUTO(machine_close) struct machine machine = machine_open();
	AUTO(target_close) struct target target = TARGET_CLOSED;

	return target_open(&machine, root->fd, list, 0, &target) == -ESTALE;
}

static enum list_state examine_list(const struct root *root, struct status *status)
{
	AUTO_CLOSE int fd = locate_list(root->fd, &status->settings, status->list_path);
	AUTO(list_done) struct list list = { 0 };

	if (fd == -ENOENT)
		return LIST_ABSENT;
	if (fd < 0) {
		fault_set(&status->list_fault, fd, "%s", error_text(fd));
		return fd == -EACCES ? LIST_CLOSED : LIST_UNUSABLE;
	}
	if (list_read(fd, LIST_WITHOUT_PROFILE, &list, &status->list_fault) < 0)
		return LIST_UNUSABLE;
	if (list.n_extents == 0) {
		fault_set(&status->list_fault, -ENODATA, "it lists nothing");
		return LIST_UNUSABLE;
	}
	if (is_for_another_filesystem(root, &list)) {
		fault_set(&status->list_fault, -ESTALE, "it was made for another file system");
		return LIST_UNUSABLE;
	}
	status->totals = totals_of_list(&list);
	return LIST_USABLE;
}

/* It may just have finished. */
static void note_replayer_end(const struct root *root, struct status *status)
{
	run_report_done(&status->boot);
	status->boot = run_report_load(root, BOOT_REPORT_PATH);
	if (run_report_is(&status->boot, "state", "running"))
		run_report_append(&status->boot, "state=killed");
}

static void gather(const struct root *root, struct status *status)
{
	status->enabled = setup_is_enabled(root);
	status->partly_enabled = !status->enabled && setup_has_traces(root);
	status->bad_settings = root_settings(root, &status->settings, &status->settings_fault) < 0;
	status->list_state = examine_list(root, status);
	status->requested = locate_record_request(root->fd, &status->settings);
	status->read_only =
		!status->settings.record && locate_state_fault(root->fd, &status->settings);
	status->boot = run_report_load(root, BOOT_REPORT_PATH);
	if (run_report_is(&status->boot, "action", "replay"))
		status->watching = root_has_entry(root, GUARD_FIFO_PATH);
	else
		status->tracing = root_has_entry(root, GUARD_FIFO_PATH);
	if (root->running && run_report_is(&status->boot, "state", "running") &&
	    !run_report_replayer_runs(&status->boot))
		note_replayer_end(root, status);
	status->refresh = run_report_load(root, REFRESH_REPORT_PATH);
	measured_load(&status->measured, root, &status->settings);
	status->recording = run_report_load(root, RECORD_REPORT_PATH);
}

static struct next_boot predict_next_boot(const struct status *status)
{
	if (status->partly_enabled)
		return (struct next_boot){ NULL,
					   "the set-up is incomplete; run 'bootwarm enable'" };
	if (!status->enabled)
		return (struct next_boot){ "none",
					   "bootwarm is not enabled; run 'bootwarm enable'" };
	if (!status->settings.enabled)
		return (struct next_boot){ "none", "bootwarm is switched off in " CONFIG_PATH
						   " or by rd.bootwarm=0" };
	if (status->settings.record)
		return (struct next_boot){ "record", "the 'record' setting is on" };
	if (status->tracing)
		return (struct next_boot){ "replay", "this boot's recording will give it a list" };
	if (status->read_only &&
	    (status->list_state == LIST_ABSENT || status->list_state == LIST_UNUSABLE))
		return (struct next_boot){
			"none", "there is no usable list, and a recording could "
				"not be kept: the state folder is read-only or volatile"
		};
	if (status->requested && !status->read_only)
		return (struct next_boot){ "record", "a recording was asked for" };
	if (status->list_state == LIST_ABSENT)
		return (struct next_boot){ "record", "there is no list yet" };
	if (status->list_state == LIST_UNUSABLE)
		return (struct next_boot){ "record", "the list is unusable" };
	if (status->measured.backing_off)
		return (struct next_boot){ status->measured.limit_bytes ? "replay" : "none",
					   status->measured.backoff_reason };
	if (status->list_state == LIST_CLOSED)
		return (struct next_boot){ NULL, "it replays if the list is sound, which only "
						 "root can check" };
	return (struct next_boot){ "replay", "there is a sound list" };
}

/* NULL if this boot has had no recording. */
static const char *recording_state(const struct status *status)
{
	if (status->tracing)
		return "running";
	if (status->recording.error == -ENOENT)
		return run_report_is(&status->boot, "action", "record") ? "unsaved" : NULL;
	return run_report_text(&status->recording, "state") ?: "unknown";
}

static void add_list_json(json_object *object, const struct status *status)
{
	bool usable = status->list_state == LIST_USABLE;

	json_add_path(object, "path", status->list_path);
	if (status->list_state == LIST_CLOSED)
		json_add_null(object, "usable");
	else
		json_add_bool(object, "usable", usable);
	json_add_text(object, "reason", usable ? NULL : status->list_fault.text);
	totals_add_json(object, usable ? &status->totals : NULL);
}

static int print_json(const struct status *status)
{
	AUTO_JSON json_object *object = json_object_new_object();
	struct next_boot next = predict_next_boot(status);
	json_object *member;

	json_add_bool(object, "enabled", status->enabled);
	if (status->list_state == LIST_ABSENT)
		json_add_null(object, "list");
	else
		add_list_json(json_add_object(object, "list"), status);

	if (status->boot.error == -ENOENT)
		json_add_null(object, "boot");
	else
		run_report_add_json(json_add_object(object, "boot"), &status->boot, boot_fields);

	if (recording_state(status)) {
		member = json_add_object(object, "recording");
		json_add_text(member, "state", recording_state(status));
		run_report_add_json(member, &status->recording, recording_fields);
	} else {
		json_add_null(object, "recording");
	}

	measured_add_json(object, &status->measured);
	if (status->refresh.error < 0)
		json_add_null(object, "refresh");
	else
		run_report_add_json(json_add_object(object, "refresh"), &status->refresh,
				    refresh_fields);

	json_add_text(object, "bad_setting",
		      status->bad_settings ? status->settings_fault.text : NULL);
	member = json_add_object(object, "next_boot");
	json_add_text(member, "action", next.action);
	json_add_text(member, "reason", next.reason);
	return json_print(object);
}

static void print_list(const struct status *status)
{
	if (status->list_state == LIST_ABSENT) {
		printf(HEADING "none\n", "List:");
		return;
	}
	printf(HEADING "%s\n  %-16s", "List:", ESCAPED(status->list_path),
	       status->list_state == LIST_UNUSABLE ? "Unusable:" : "Contents:");
	if (status->list_state == LIST_USABLE)
		totals_print(&status->totals);
	else if (status->list_state == LIST_CLOSED)
		printf("unknown (%s)", status->list_fault.text);
	else
		fputs(PRINTABLE(status->list_fault.text), stdout);
	putchar('\n');
}

static const char *describe_boot(const struct status *status)
{
	if (status->boot.error == -ENOENT && status->enabled)
		return "bootwarm did not run (not rebooted since 'enable', rd.bootwarm=0,\n"
		       "                  emergency mode, or an initramfs without the module)";
	if (status->boot.error == -ENOENT)
		return "bootwarm did not run";
	if (run_report_is(&status->boot, "limit_bytes", "0"))
		return "paused";
	if (run_report_is(&status->boot, "action", "replay"))
		return "prefetched";
	if (run_report_is(&status->boot, "action", "record"))
		return "traced for recording";
	if (run_report_is(&status->boot, "action", "none"))
		return "neither prefetched nor recorded";
	return "unknown";
}

static void print_recording(const struct status *status, const char *state)
{
	printf(HEADING "%s", "Recording:", PRINTABLE(state));
	if (status->tracing)
		fputs("; 'bootwarm done' ends it", stdout);
	else if (status->recording.error == -ENOENT)
		fputs(" so far; see 'systemctl status bootwarm-record'", stdout);
	putchar('\n');
	run_report_print(&status->recording, recording_fields);
}

static void print_measured(const struct status *status)
{
	const char *why_not = run_report_text(&status->boot, "unwatched");

	if (status->measured.has_boot) {
		puts("Measured:");
		measured_print_boot(&status->measured);
	} else if (status->watching) {
		printf(HEADING "not yet; 'bootwarm done' ends the measuring\n", "Measured:");
	} else if (run_report_is(&status->boot, "action", "replay")) {
		printf(HEADING "unknown: %s\n",
		       "Measured:", PRINTABLE(why_not ?: "see 'systemctl status bootwarm-record'"));
	}
}

static void print_refresh(const struct run_report *refresh)
{
	if (refresh->error < 0)
		return;
	printf(HEADING "%s, after the %s\n",
	       "Refresh:", PRINTABLE(run_report_text(refresh, "state") ?: "unknown"),
	       PRINTABLE(run_report_text(refresh, "after") ?: "boot"));
	run_report_print(refresh, refresh_fields);
}

static void print_text(const struct status *status)
{
	struct next_boot next = predict_next_boot(status);
	const char *recording = recording_state(status), *action = next.action ?: "unknown";

	printf(HEADING "%s\n",
	       "Enabled:", status->enabled ? "yes" : (status->partly_enabled ? "in part" : "no"));
	print_list(status);
	printf(HEADING "%s\n", "This boot:", describe_boot(status));
	run_report_print(&status->boot, boot_fields);
	if (recording)
		print_recording(status, recording);
	print_measured(status);
	print_refresh(&status->refresh);
	measured_print_history(&status->measured);
	if (status->bad_settings)
		printf(HEADING "%s\n", "Bad setting:", PRINTABLE(status->settings_fault.text));
	printf(HEADING "%s: %s\n", "Next boot:", strcmp(action, "none") == 0 ? "nothing" : action,
	       next.reason);
}

int verb_status(const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO(status_done) struct status status = { 0 };
	int r = root_open(options->root, &root);

	if (r < 0)
		return r;
	gather(&root, &status);
	if (options->json)
		return print_json(&status);
	print_text(&status);
	return 0;
}
