/* The status verb: prints the facts and the verdict on them, as text or as JSON. */
#include "cli/fields.h"
#include "cli/lists.h"
#include "cli/verbs/gather.h"
#include "cli/verbs/status_figures.h"
#include "status/verdict.h"

#define HEADING "%-18s"

static const struct field boot_fields[] = {
	{ "action", .unit = UNIT_TEXT },
	{ "reason", UNIT_TEXT, .label = "Reason:" },
	{ "state", UNIT_TEXT, .label = "State:" },
	{ "started_by", UNIT_TEXT, .label = "Started by:" },
	{ "list", UNIT_PATH, .label = "List:" },
	{ "grain_bytes", UNIT_BYTES, .label = "Use seen to:" },
	{ "mode", UNIT_TEXT, .label = "Mode:" },
	{ "disk", UNIT_TEXT, .label = "Disk:" },
	{ "files", .unit = UNIT_COUNT },
	{ "listed_files", .unit = UNIT_COUNT },
	{ "listed_bytes", .unit = UNIT_BYTES },
	{ "skipped_files", UNIT_COUNT, .label = "Skipped files:" },
	{ "changed_files", UNIT_COUNT, .label = "Stale files:" },
	{ "data_bytes", .unit = UNIT_BYTES },
	{ "metadata_bytes", .unit = UNIT_BYTES },
	{ "batches", .unit = UNIT_COUNT },
	{ "replay_ms", UNIT_MS, .label = "Reading took:" },
	{ "held_ms", UNIT_MS, .label = "Boot waited:" },
	{ "unwatched", .unit = UNIT_TEXT },
	{ 0 },
};

static const struct field recording_fields[] = {
	{ "reason", UNIT_TEXT, .label = "Reason:" },
	{ "end", UNIT_TEXT, .label = "Ended by:" },
	{ "files", .unit = UNIT_COUNT },
	{ "data_bytes", .unit = UNIT_BYTES },
	{ "metadata_bytes", .unit = UNIT_BYTES },
	{ "events", UNIT_COUNT, .label = "Events:" },
	{ "lost_events", UNIT_COUNT, .label = "Lost events:" },
	{ "unnamed_files", UNIT_COUNT, .label = "Unnamed files:" },
	{ 0 },
};

static const struct field refresh_fields[] = {
	{ "after", .unit = UNIT_TEXT },
	{ "state", .unit = UNIT_TEXT },
	{ "stale_entries", UNIT_COUNT, .label = "Stale entries:" },
	{ "stale_bytes", UNIT_BYTES, .label = "Stale data:" },
	{ "added_bytes", UNIT_BYTES, .label = "Added:" },
	{ "dropped_bytes", UNIT_BYTES, .label = "Dropped:" },
	{ 0 },
};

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
	json_add_number_or_null(object, "looked_up_files", usable, status->totals.n_looked_up);
}

static void add_gathering_json(json_object *object, const struct gathering_status *gathering)
{
	const struct status_file *record = &gathering->record;
	uint64_t n_bytes = 0;
	json_object *last;

	json_add_bool(object, "requested", gathering->is_requested);
	if (gathering->is_judged)
		gathering_add_json(json_add_object(object, "estimate"), &gathering->prospect);
	else
		json_add_null(object, "estimate");
	if (record->error < 0)
		return json_add_null(object, "last");
	last = json_add_object(object, "last");
	status_file_number(record, GATHERED_BYTES_KEY, &n_bytes);
	json_add_text(last, "state", status_file_text(record, GATHERING_KEY));
	json_add_number(last, "moved_bytes", n_bytes);
	json_add_text(last, "reason", status_file_text(record, GATHERING_REASON_KEY));
}

static void add_kernel_json(json_object *object, const struct status *status)
{
	const struct missing_options *missing = &status->missing_options;
	json_object *array;

	if (!status->running)
		return json_add_null(object, "kernel_lacks");
	array = json_add_array(object, "kernel_lacks");
	for (size_t i = 0; i < missing->n_items; i++) {
		json_object *item = json_object_new_object();

		json_add_text(item, "option", missing->items[i].name);
		json_add_text(item, "needed_for", kernel_need_text(missing->items[i].need));
		json_object_array_add(array, item);
	}
}

static int print_json(const struct status *status, const struct verdict *verdict)
{
	AUTO_JSON json_object *object = json_object_new_object();
	const struct next_boot *next = &status->next_boot;
	json_object *member;

	json_add_text(object, "summary", verdict->sentence.text);
	json_add_bool(object, "healthy", verdict->healthy);
	json_add_bool(object, "soft_reboot", status->soft_rebooted);
	json_add_bool(object, "enabled", status->enabled);
	if (status->list_state == LIST_ABSENT)
		json_add_null(object, "list");
	else
		add_list_json(json_add_object(object, "list"), status);

	if (status->boot.error == -ENOENT)
		json_add_null(object, "boot");
	else
		status_file_add_json(json_add_object(object, "boot"), &status->boot, boot_fields);

	if (status_recording_state(status)) {
		member = json_add_object(object, "recording");
		json_add_text(member, "state", status_recording_state(status));
		status_file_add_json(member, &status->recording, recording_fields);
	} else {
		json_add_null(object, "recording");
	}

	measured_add_json(object, &status->measured);
	if (status->refresh.error < 0)
		json_add_null(object, "refresh");
	else
		status_file_add_json(json_add_object(object, "refresh"), &status->refresh,
				     refresh_fields);

	add_gathering_json(json_add_object(object, "gathering"), &status->gathering);
	add_kernel_json(object, status);
	json_add_text(object, "bad_setting",
		      status->bad_settings ? status->settings_fault.text : NULL);
	member = json_add_object(object, "next_boot");
	json_add_text(member, "action", next->action);
	json_add_text(member, "reason", next->reason.text);
	return json_print(object);
}

static void print_list(const struct status *status)
{
	if (status->list_state == LIST_ABSENT) {
		printf(HEADING "none\n", "List:");
		return;
	}
	printf(HEADING "%s\n" LABEL, "List:", ESCAPED(status->list_path),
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
	if (status->soft_rebooted)
		return "a soft reboot, in which bootwarm does not run";
	if (status->boot.error == -ENOENT)
		return "bootwarm did not run";
	if (status_file_is(&status->boot, "limit_bytes", "0"))
		return "paused";
	if (status_file_is(&status->boot, "action", "replay"))
		return "prefetched";
	if (status_file_is(&status->boot, "action", "record"))
		return "traced for recording";
	if (status_file_is(&status->boot, "action", "none"))
		return "neither prefetched nor recorded";
	return "unknown";
}

static void print_amount_read(const struct status_file *boot)
{
	struct list_totals read = { 0 }, listed = { 0 };
	uint64_t n_stale = 0;

	if (!status_file_number(boot, "data_bytes", &read.data_bytes))
		return;
	status_file_number(boot, "files", &read.n_files);
	status_file_number(boot, "metadata_bytes", &read.metadata_bytes);
	status_file_number(boot, "changed_files", &n_stale);
	printf(LABEL, "Read:");
	if (status_file_number(boot, "listed_files", &listed.n_files) &&
	    status_file_number(boot, "listed_bytes", &listed.data_bytes))
		puts(totals_compare(read, listed, n_stale > 0).text);
	else
		puts(SIZE_TEXT(read.data_bytes + read.metadata_bytes));
}

static void print_if_off(const char *what, bool on, const struct setting_origin *origin)
{
	if (!on)
		printf(HEADING "%s, by %s\n", "Turned off:", what, origin->text);
}

static void print_settings(const struct status *status)
{
	const struct settings *settings = &status->settings;

	print_if_off("measuring and learning", settings->watch, &settings->watch_by);
	print_if_off("recording only the used pages", settings->exact, &settings->exact_by);
	print_if_off("the refresh after updates", settings->hooks, &settings->hooks_by);
	if (status->bad_settings)
		printf(HEADING "%s\n", "Bad setting:", PRINTABLE(status->settings_fault.text));
}

static void print_kernel(const struct missing_options *missing)
{
	for (size_t i = 0; i < missing->n_items; i++)
		printf(HEADING "%s, for %s\n", "Kernel lacks:", missing->items[i].name,
		       kernel_need_text(missing->items[i].need));
}

static void print_recording(const struct status *status, const char *state)
{
	printf(HEADING "%s", "Recording:", PRINTABLE(state));
	if (status->tracing)
		fputs("; 'bootwarm done' ends it", stdout);
	else if (status->recording.error == -ENOENT)
		printf(" so far; %s", status_recorder_log(status));
	putchar('\n');
	status_file_print(&status->recording, recording_fields);
}

static void print_measured(const struct status *status)
{
	const char *why_not = status_file_text(&status->boot, "unwatched");

	if (status->measured.has_boot) {
		puts("Measured:");
		measured_print_boot(&status->measured);
	} else if (status->watching) {
		printf(HEADING "not yet; 'bootwarm done' ends the measuring\n", "Measured:");
	} else if (status_file_is(&status->boot, "action", "replay")) {
		printf(HEADING "unknown: %s\n",
		       "Measured:", PRINTABLE(why_not ?: status_recorder_log(status)));
	}
}

static void print_refresh(const struct status_file *refresh)
{
	if (refresh->error < 0)
		return;
	printf(HEADING "%s, after the %s\n",
	       "Refresh:", PRINTABLE(status_file_text(refresh, "state") ?: "unknown"),
	       PRINTABLE(status_file_text(refresh, "after") ?: "boot"));
	status_file_print(refresh, refresh_fields);
}

static void print_gathering(const struct gathering_status *gathering)
{
	const struct gathering_prospect *prospect = &gathering->prospect;
	const char *reason = status_file_text(&gathering->record, GATHERING_REASON_KEY);
	uint64_t n_bytes;

	if (gathering->record.error == 0) {
		printf(HEADING "%s", "Last gathering:",
		       PRINTABLE(status_file_text(&gathering->record, GATHERING_KEY) ?: "unknown"));
		if (status_file_number(&gathering->record, GATHERED_BYTES_KEY, &n_bytes) && n_bytes)
			printf(", with %s moved", SIZE_TEXT(n_bytes));
		printf("%s%s\n", reason ? ": " : "", PRINTABLE(reason ?: ""));
	}
	if (!gathering->is_judged || prospect->is_refused)
		return;
	printf(HEADING "would save %u%% of the disk time%s\n",
	       "Gathering:", gathering_gain_percent(prospect),
	       gathering_pays(prospect) && !gathering->is_requested ? "; see 'bootwarm gather'"
								    : "");
}

static void print_text(const struct status *status)
{
	const struct next_boot *next = &status->next_boot;
	const char *recording = status_recording_state(status), *action = next->action ?: "unknown";

	printf("\n" HEADING "%s\n",
	       "Enabled:", status->enabled ? "yes" : (status->partly_enabled ? "in part" : "no"));
	print_list(status);
	printf(HEADING "%s\n", "This boot:", describe_boot(status));
	print_amount_read(&status->boot);
	status_file_print(&status->boot, boot_fields);
	if (recording)
		print_recording(status, recording);
	print_measured(status);
	print_refresh(&status->refresh);
	measured_print_history(&status->measured);
	print_gathering(&status->gathering);
	print_settings(status);
	print_kernel(&status->missing_options);
	printf(HEADING "%s: %s\n", "Next boot:", strcmp(action, "none") == 0 ? "nothing" : action,
	       next->reason.text);
}

int verb_status(const struct options *options)
{
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO(status_done) struct status status = { 0 };
	int r = root_open_or_log(options->root, &root);
	struct verdict verdict;

	if (r < 0)
		return r;
	status_collect(&root, &status);
	if (options->json || !options->check)
		status_estimate_gathering(&root, &status);
	verdict = status_judge(&status);
	if (options->json)
		r = print_json(&status, &verdict);
	else
		puts(PRINTABLE(verdict.sentence.text));
	if (!options->json && !options->check)
		print_text(&status);
	return r == 0 && options->check && !verdict.healthy ? VERB_NEEDS_ATTENTION : r;
}
