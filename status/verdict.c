/* Judges the gathered facts, and words the result as one sentence. */
#include "status/verdict.h"

#include <inttypes.h>
#include <stdlib.h>

#include "blocklist/escape.h"
#include "upkeep/learn.h"

/* It takes this many poor boots to warn: one is normal after an update that ran no hook. */
#define POOR_BOOTS 3
#define FAST_PERCENT 90 /* of the recorded boot's time */
#define NOTABLE_WAIT_MS 5000

/* Each judge below returns one of these, having set the sentence, or 0 if it has no verdict. */
enum health {
	HEALTHY = 1,
	NEEDS_ATTENTION,
};

#define healthy(text, ...) fault_set(text, HEALTHY, __VA_ARGS__)
#define problem(text, ...) fault_set(text, NEEDS_ATTENTION, __VA_ARGS__)

static const char *reason_in(const struct status_file *file)
{
	return status_file_text(file, "reason") ?: "no reason was given";
}

static int judge_setup(const struct status *status, struct fault *text)
{
	const struct settings *settings = &status->settings;

	if (status->partly_enabled)
		return problem(text, "The set-up is incomplete; run 'bootwarm enable'.");
	if (!status->enabled)
		return problem(text, "bootwarm is not enabled; run 'bootwarm enable'.");
	if (!settings->enabled)
		return problem(text, "bootwarm is " TURNED_OFF_TEXT "%s; %s.",
			       settings->enabled_by.text,
			       settings->enabled_by.in_file ? "remove that line to turn it on"
							    : "boot without it to turn it on");
	if (status->bad_settings)
		return problem(text, "A setting is ignored (%s); correct it.",
			       status->settings_fault.text);
	if (settings->record && settings->record_by.in_file)
		return problem(text,
			       "Every boot is recorded, and none prefetched, because of %s; "
			       "remove that line.",
			       settings->record_by.text);
	return 0;
}

/* A kernel that cannot record is no fault on a device that has its list. */
static int judge_kernel(const struct status *status, struct fault *text)
{
	const struct kernel_option *first = status->missing_options.items;
	bool replayed = status_file_is(&status->boot, "action", "replay");
	bool wants_recording = status->requested || status->settings.record ||
			       (status->list_state == LIST_ABSENT && !replayed);

	if (status->missing_options.n_items == 0 || first->need > NEED_TO_RECORD ||
	    (first->need == NEED_TO_RECORD && !wants_recording))
		return 0;
	return problem(text, "This kernel lacks %s, which %s needs; boot one that has it.",
		       first->name, kernel_need_text(first->need));
}

static int judge_recording(const struct status *status, struct fault *text)
{
	const char *state = status_recording_state(status) ?: "";

	if (!*state || strcmp(state, "saved") == 0)
		return 0;
	if (strcmp(state, "waiting") == 0)
		return problem(text,
			       "This boot's recording cannot be saved while the state folder is "
			       "read-only; make it writable, or set 'state' in " CONFIG_PATH ".");
	if (status->recording.error >= 0)
		return problem(text,
			       "This boot's recording failed (%s); %s, and reboot to try again.",
			       reason_in(&status->recording), status_recorder_log(status));
	if (!status->recorder_runs)
		return problem(text,
			       "This boot's recording was not saved; %s, and reboot to try again.",
			       status_recorder_log(status));
	return healthy(text, "This boot is being recorded, so that the next can be prefetched.");
}

static int judge_list(const struct status *status, struct fault *text)
{
	bool replayed = status_file_is(&status->boot, "action", "replay");

	/* A boot may have found a list in its initramfs, where status cannot look. */
	if (status->list_state == LIST_ABSENT && status->read_only && !replayed)
		return problem(text,
			       "There is no list, and the state folder is read-only or volatile; "
			       "set 'state' in " CONFIG_PATH
			       ", or ship a list with 'bootwarm build'.");
	if (status->list_state == LIST_ABSENT && status->setup.only_replayer && !replayed)
		return problem(text, "There is no list, and " ONLY_REPLAYER_TEXT
				     "; ship a list with 'bootwarm build'.");
	if (status->list_state == LIST_UNUSABLE)
		return problem(text, "The list %.200s is unusable (%.200s); %s.",
			       ESCAPED(status->list_path), status->list_fault.text,
			       strcmp(status->list_path, status->settings.list) == 0
				       ? "replace it, or remove the 'list' setting"
			       : status->read_only || status->setup.only_replayer
				       ? "replace it with one from 'bootwarm build'"
				       : "reboot to record a new one");
	if (status->measured.backing_off)
		return problem(text, "For now %s, and 'bootwarm reset' starts afresh.",
			       status->measured.backoff_reason);
	if (status->refresh.error >= 0 && status_file_is(&status->refresh, "state", "failed"))
		return problem(
			text,
			"The last refresh of the list failed; run 'bootwarm refresh' to see why.");
	return 0;
}

static const char *next_boot_clause(const struct status *status)
{
	const char *action = status->next_boot.action ?: "replay";

	if (status->update_pending)
		return "will be left to an offline update";
	if (strcmp(action, "none") == 0)
		return "will be left alone";
	return strcmp(action, "record") == 0 ? "will be recorded" : "will be prefetched";
}

static int judge_no_replay(const struct status *status, struct fault *text)
{
	const char *reason = status->settings.rescue ? RESCUE_TEXT : reason_in(&status->boot);
	const char *next = next_boot_clause(status);

	if (status_file_is(&status->boot, "action", "replay"))
		return 0;
	if (status->soft_rebooted)
		return healthy(text,
			       "This was a soft reboot, which is neither prefetched nor "
			       "measured; the next full boot %s.",
			       next);
	if (status->boot.error == -ENOENT && (!status->running || status->enabled_since_boot))
		return healthy(text, "bootwarm is enabled, and the next boot%s %s.",
			       status->setup.generator ? " from a rebuilt initramfs" : "", next);
	if (status->boot.error == -ENOENT && !status->settings.rescue && !status->setup.generator)
		return problem(
			text,
			"bootwarm did not run in this boot; check that init runs %s, and reboot.",
			setup_start_path(&status->setup));
	if (status->boot.error == -ENOENT && !status->settings.rescue)
		return problem(
			text,
			"bootwarm did not run in this boot, so its initramfs lacks the replayer; "
			"run 'bootwarm enable', or rebuild your own image, and reboot.");
	if (status_file_is(&status->boot, "action", "record"))
		return healthy(text, "This boot was recorded, and the next %s.", next);
	if (strcmp(reason, RESCUE_TEXT) == 0 || strcmp(reason, FORCED_FSCK_TEXT) == 0)
		return healthy(text, "This boot was left alone, since %s; the next usual one %s.",
			       reason, next);
	if (strncmp(reason, TURNED_OFF_TEXT, strlen(TURNED_OFF_TEXT)) == 0)
		return problem(text,
			       "In this boot bootwarm was %s; reboot without that to turn it on.",
			       reason);
	return problem(text,
		       "This boot was neither prefetched nor recorded (%.400s); put that right "
		       "and reboot.",
		       reason);
}

static struct figures recorded_boot(const struct history *history)
{
	for (size_t i = 0; i < history->n_boots; i++)
		if (history->boots[i].of[FIGURE_RECORDED] == 1)
			return history->boots[i];
	return figures_unknown();
}

/* The time to compare two boots by: the working time, where both have one. */
static enum figure common_time(const struct figures *boot, const struct figures *other)
{
	return MAX(boot->of[FIGURE_WORKING_MS], other->of[FIGURE_WORKING_MS]) == FIGURE_UNKNOWN
		       ? FIGURE_BOOT_MS
		       : FIGURE_WORKING_MS;
}

static uint64_t useful_bytes(const uint64_t *of)
{
	uint64_t prefetched = of[FIGURE_PREFETCHED_BYTES], wasted = of[FIGURE_WASTED_BYTES];

	if (prefetched == FIGURE_UNKNOWN || wasted == FIGURE_UNKNOWN)
		return prefetched;
	return prefetched - MIN(wasted, prefetched);
}

/* Bulk reading is left out of lists on purpose, so it counts as no miss. */
static uint64_t missed_bytes(const uint64_t *of)
{
	uint64_t missed = of[FIGURE_MISSED_BYTES], bulk = of[FIGURE_BULK_BYTES];

	return MAX(missed, bulk) == FIGURE_UNKNOWN ? missed : missed - MIN(bulk, missed);
}

static bool was_mostly_wasted(const struct measured *measured)
{
	const uint64_t *of = measured->boot.of;

	return measured->has_boot && of[FIGURE_WASTED_BYTES] != FIGURE_UNKNOWN &&
	       of[FIGURE_WASTED_BYTES] >= NOTABLE_WASTE_BYTES &&
	       of[FIGURE_WASTED_BYTES] > useful_bytes(of);
}

/* A fast boot is never poor: its misses come from later work, such as a backup. */
static bool is_poor(const struct figures *boot, const struct figures *cold)
{
	const enum figure time = common_time(boot, cold);
	const uint64_t *of = boot->of;

	if (cold->of[time] != FIGURE_UNKNOWN && of[time] < cold->of[time] * FAST_PERCENT / 100)
		return false;
	return of[FIGURE_RECORDED] != 1 && of[FIGURE_LIMIT_BYTES] == FIGURE_UNKNOWN &&
	       of[FIGURE_MISSED_BYTES] != FIGURE_UNKNOWN && missed_bytes(of) > useful_bytes(of);
}

static bool keeps_missing(const struct history *history)
{
	const struct figures cold = recorded_boot(history);
	size_t n_poor = 0;

	while (n_poor < history->n_boots &&
	       is_poor(&history->boots[history->n_boots - 1 - n_poor], &cold))
		n_poor++;
	return n_poor >= POOR_BOOTS;
}

static bool most_files_are_stale(const struct status_file *boot)
{
	uint64_t n_listed, n_skipped, n_changed;

	return status_file_number(boot, "listed_files", &n_listed) &&
	       status_file_number(boot, "skipped_files", &n_skipped) &&
	       status_file_number(boot, "changed_files", &n_changed) &&
	       n_skipped + n_changed > n_listed / 2;
}

static int judge_replay(const struct status *status, struct fault *text)
{
	const char *kernel_log = init_runs_scripts(status->setup.init) ? "dmesg" : "journalctl -k";
	const struct status_file *boot = &status->boot;

	if (status_file_is(boot, "state", "stopped"))
		return problem(text,
			       "The prefetch stopped early (%s); see '%s' for the disk's errors.",
			       reason_in(boot), kernel_log);
	if (status_file_is(boot, "state", "killed"))
		return problem(text, "The replayer was killed before it had finished; see '%s'.",
			       kernel_log);
	if (!status->measured.has_boot && !status->recorder_runs &&
	    !status_file_text(boot, "unwatched"))
		return problem(text,
			       "This boot was prefetched, but not measured or learnt from; %s.",
			       status_recorder_log(status));
	if (status->read_only && most_files_are_stale(boot))
		return problem(
			text, "Most listed files have changed, and a read-only list cannot follow; "
			      "make a new one with 'bootwarm build'.");
	if (was_mostly_wasted(&status->measured) && status->settings.list[0] &&
	    status_file_is(boot, "list", status->settings.list))
		return problem(text,
			       "Most of what was prefetched went unused, and a list that a setting "
			       "names is never cut; make a new one with 'bootwarm build'.");
	/* With a reason, the replayer left part of the list out on purpose. */
	if (!status_file_text(boot, "reason") && !status->requested &&
	    keeps_missing(&status->measured.history))
		return problem(
			text,
			"The last %d boots gained little, and missed most of what they read; "
			"run 'bootwarm record' and reboot.",
			POOR_BOOTS);
	return 0;
}

/* Compares whole boot times, or working times if a wait, as for a passphrase, distorts those. */
static struct fault compare_times(const struct figures *boot, const struct figures *cold)
{
	const enum figure time = common_time(boot, cold);
	const uint64_t *now = boot->of, *then = cold->of;
	int64_t more_waiting_ms = (int64_t)(now[FIGURE_BOOT_MS] - now[time]) -
				  (int64_t)(then[FIGURE_BOOT_MS] - then[time]);
	bool by_working_time = llabs(more_waiting_ms) >= NOTABLE_WAIT_MS;
	const enum figure shown = by_working_time ? time : FIGURE_BOOT_MS;
	struct fault text = { "" };

	if (MAX(now[FIGURE_BOOT_MS], then[FIGURE_BOOT_MS]) != FIGURE_UNKNOWN)
		fault_set(&text, 0, " and took %.1f s%s, against %.1f s when it was recorded",
			  (double)now[shown] / 1000, by_working_time ? " of working time" : "",
			  (double)then[shown] / 1000);
	return text;
}

static int judge_gain(const struct status *status, struct fault *text)
{
	const uint64_t *of = status->measured.boot.of;
	const struct figures cold = recorded_boot(&status->measured.history);
	uint64_t prefetched = useful_bytes(of), missed = missed_bytes(of);
	const char *unwatched = status_file_text(&status->boot, "unwatched");
	const char *reason = status_file_text(&status->boot, "reason");
	struct fault share = { "was prefetched" }, waste = { "" };

	if (!status->measured.has_boot && unwatched)
		return healthy(text, "This boot was prefetched, and is not measured (%s).",
			       unwatched);
	if (!status->measured.has_boot)
		return healthy(text,
			       "This boot is prefetched, and its gain is still being measured.");
	if (prefetched != FIGURE_UNKNOWN && missed != FIGURE_UNKNOWN && prefetched + missed > 0)
		fault_set(&share, 0, "had %" PRIu64 "%% of its reading prefetched",
			  prefetched * 100 / (prefetched + missed));
	if (was_mostly_wasted(&status->measured))
		fault_set(&waste, 0, "; %s was prefetched for nothing",
			  SIZE_TEXT(of[FIGURE_WASTED_BYTES]));
	return healthy(text, "This boot %.64s%.128s%.64s%s%s.", share.text,
		       compare_times(&status->measured.boot, &cold).text, waste.text,
		       reason ? "; " : "", reason ?: "");
}

struct verdict status_judge(const struct status *status)
{
	/* In order of cause: a fault that an earlier judge finds would explain the later ones. */
	static int (*const judges[])(const struct status *status, struct fault *text) = {
		judge_setup,	 judge_kernel, judge_recording, judge_list,
		judge_no_replay, judge_replay, judge_gain,
	};
	struct verdict verdict = { 0 };
	int health = 0;

	for (size_t i = 0; !health && i < N_ELEMENTS(judges); i++)
		health = judges[i](status, &verdict.sentence);
	verdict.healthy = health == HEALTHY;
	return verdict;
}
