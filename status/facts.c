/* Collects the facts for status: the set-up, the list, this boot and the next. */
#include "status/facts.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "blocklist/escape.h"
#include "system/listed_mount.h"
#include "upkeep/store.h"

void status_done(struct status *status)
{
	status_file_done(&status->boot);
	status_file_done(&status->recording);
	status_file_done(&status->refresh);
	status_file_done(&status->gathering.record);
	measured_done(&status->measured);
}

/* Checks a list as a boot does, short of replaying it. */
static enum list_state try_next_list(struct list_search *search, struct list_totals *ret,
				     struct fault *fault)
{
	AUTO(kernel_fds_close) struct kernel_fds fds = kernel_fds_open();
	AUTO(listed_mount_close) struct listed_mount mount = LISTED_MOUNT_CLOSED;
	AUTO(list_done) struct list list = { 0 };
	/* Only root on the running system can tell whether a boot may read the device. */
	bool like_boot = search->settings->of_this_boot && geteuid() == 0;
	int r = list_search_load(search, &list, fault);

	if (r == -ENOENT || r == -EACCES)
		return r == -ENOENT ? LIST_ABSENT : LIST_CLOSED;
	if (r < 0 || listed_mount_open_root(&fds, search->root_fd, &list,
					    like_boot ? search->settings->mode : MODE_AUTO, &mount,
					    fault) < 0)
		return LIST_UNUSABLE;
	*ret = totals_of_list(&list);
	return LIST_USABLE;
}

/* Describes the first list in status. Returns the state of the list that a boot ends up with. */
static enum list_state examine_lists(struct list_search *search, struct status *status)
{
	enum list_state state = try_next_list(search, &status->totals, &status->list_fault);

	status->list_state = state;
	memcpy(status->list_path, search->path, sizeof(status->list_path));
	if (state == LIST_UNUSABLE && list_search_fall_back(search, &status->list_fault))
		state = try_next_list(search, &(struct list_totals){ 0 }, &(struct fault){ "" });
	return state;
}

/* Marks the replayer as killed, unless a reload of the status file shows that it has finished. */
static void note_replayer_end(const struct root *root, struct status *status)
{
	status_file_done(&status->boot);
	status->boot = status_file_load(root, BOOT_STATUS_PATH);
	if (status_file_is(&status->boot, "state", "running"))
		status_file_append(&status->boot, "state=killed");
}

static bool ask_systemd(const char *question, uint64_t *ret)
{
	char command[128], answer[32] = "";
	struct text digits;
	FILE *output;

	snprintf(command, sizeof(command), "systemctl show --value %s 2>/dev/null", question);
	output = popen(command, "re");
	if (!output)
		return false;
	digits = (struct text){ answer, answer + fread(answer, 1, sizeof(answer), output) };
	pclose(output);
	return text_take_number(&digits, UINT64_MAX, ret) == 0;
}

/* A soft reboot keeps the boot ID and /run, so ask systemd. It counts them from version 256. */
static bool was_soft_rebooted(const struct root *root)
{
	uint64_t number;

	return root->running && root_has(root, "/run/systemd/system") &&
	       (ask_systemd("--property=SoftRebootsCount", &number) ||
		ask_systemd("--property=ActiveEnterTimestampMonotonic shutdown.target", &number)) &&
	       number > 0;
}

/* enable writes the file, so its time shows when enable ran. */
static bool was_enabled_since_boot(const struct root *root, const struct setup *setup)
{
	AUTO_CLOSE int fd = root_open_path(root, setup_config_path(setup), O_PATH | O_NOFOLLOW);
	struct timespec uptime;
	struct stat file;

	return fstat(fd, &file) == 0 && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 &&
	       file.st_mtime >= time(NULL) - uptime.tv_sec && file.st_mtime <= time(NULL) + 1;
}

/* The guard and the recorder read this FIFO until they exit. */
static bool recorder_runs(const struct root *root)
{
	AUTO_CLOSE int fd = root_open_path(root, SIGNAL_FIFO_PATH, O_WRONLY | O_NONBLOCK);

	return fd >= 0;
}

static void collect_this_boot(const struct root *root, struct status *status)
{
	/* Check this before loading the files, or a recorder that just finished would seem dead. */
	status->recorder_runs = recorder_runs(root);
	status->boot = status_file_load(root, BOOT_STATUS_PATH);
	if (status_file_is(&status->boot, "action", "replay"))
		status->watching = root_has_entry(root, GUARD_FIFO_PATH);
	else
		status->tracing = root_has_entry(root, GUARD_FIFO_PATH);
	if (root->running && status_file_is(&status->boot, "state", "running") &&
	    !status_file_replayer_runs(&status->boot))
		note_replayer_end(root, status);
	status->recording = status_file_load(root, RECORDING_STATUS_PATH);
	measured_load_boot(&status->measured, root);
}

static struct next_boot next_boot(const char *action, const char *reason)
{
	struct next_boot next = { .action = action };

	fault_set(&next.reason, 0, "%s", PRINTABLE(reason));
	return next;
}

/* status cannot look into the initramfs, but a list that this boot found there is still there. */
static bool replayed_embedded_list(const struct status_file *boot)
{
	struct text path = text_of(status_file_text(boot, "list") ?: "");

	return status_file_is(boot, "action", "replay") && text_skip(&path, EMBEDDED_PREFIX);
}

static struct next_boot predict_next_boot(const struct status *status, struct boot_facts facts,
					  enum list_state state, const char *list_fault)
{
	bool embedded = state == LIST_ABSENT && replayed_embedded_list(&status->boot);
	struct boot_decision decision;

	if (status->partly_enabled)
		return next_boot(NULL, "the set-up is incomplete; run 'bootwarm enable'");
	if (!status->enabled)
		return next_boot("none", "bootwarm is not enabled; run 'bootwarm enable'");
	/* A recording in progress will satisfy any request, and leave a list. */
	if (status->tracing)
		facts.requested = false;
	else if (state == LIST_UNUSABLE || (state == LIST_ABSENT && !embedded))
		facts.list_fault = list_fault;
	decision = boot_decide(&facts);
	if (decision.action == BOOT_NONE)
		return next_boot("none", decision.reason);
	if (decision.action == BOOT_RECORD)
		return next_boot("record", decision.reason);
	if (status->tracing)
		return next_boot("replay", "this boot's recording will give it a list");
	if (status->measured.backing_off)
		return next_boot(status->measured.limit_bytes ? "replay" : "none",
				 status->measured.backoff_reason);
	if (state == LIST_CLOSED)
		return next_boot(NULL,
				 "it replays if the list is usable, which only root can check");
	if (decision.obstacle)
		return next_boot("replay", decision.reason);
	if (status->gathering.is_requested)
		return next_boot("replay", "it first gathers the listed blocks");
	if (status->list_state == LIST_UNUSABLE)
		return next_boot("replay", "the next list in the search order is usable");
	return next_boot("replay",
			 embedded ? "the initramfs holds a list" : "there is a usable list");
}

static void collect_gathering(const struct root *root, struct status *status)
{
	const struct state_paths state = state_find(root, &status->settings);

	status->gathering.is_requested = root_has(root, state.gather_request);
	status->gathering.record = gathering_load_record(root, &state);
}

void status_estimate_gathering(const struct root *root, struct status *status)
{
	AUTO(chosen_list_done) struct chosen_list chosen = NO_CHOSEN_LIST;
	struct gathering_status *gathering = &status->gathering;
	const struct list_choice choice = { 0 };
	struct fault fault;

	/* Until it is mapped again, the list shows the blocks where they were before. */
	if (!root->running || geteuid() != 0 || status->list_state != LIST_USABLE ||
	    gathering_needs_mapping(&gathering->record))
		return;
	gathering->is_judged =
		store_load(&chosen, &choice, LIST_WHOLE, LOAD_UNLOCKED, &fault) >= 0 &&
		gathering_judge(root, &status->settings, &chosen.list, &gathering->prospect) >= 0;
}

static const char *obstacle_to_tracing(const struct status *status, struct fault *text)
{
	const struct missing_options *missing = &status->missing_options;

	if (status->setup.only_replayer)
		return ONLY_REPLAYER_TEXT;
	if (missing->n_items == 0 || missing->items[0].need > NEED_TO_RECORD)
		return NULL;
	fault_set(text, 0, "this kernel lacks %s", missing->items[0].name);
	return text->text;
}

void status_collect(const struct root *root, struct status *status)
{
	struct list_search search = { .root_fd = root->fd, .settings = &status->settings };
	struct boot_facts facts;
	struct fault obstacle;
	enum list_state state;

	status->running = root->running;
	status->soft_rebooted = was_soft_rebooted(root);
	status->boot.error = status->recording.error = -ENOENT;
	if (!status->soft_rebooted)
		collect_this_boot(root, status);
	status->refresh = status_file_load(root, REFRESH_STATUS_PATH);
	if (status->soft_rebooted && status_file_is(&status->refresh, "after", "boot"))
		status->refresh.error = -ENOENT;

	if (root->running)
		status->missing_options = kernel_find_missing_options(root);
	status->setup = setup_find(root);
	status->enabled = setup_is_enabled(root);
	status->partly_enabled = !status->enabled && setup_has_any_file(root);
	status->enabled_since_boot = was_enabled_since_boot(root, &status->setup);
	status->bad_settings = root_settings(root, &status->settings, &status->settings_fault) < 0;
	facts = boot_facts_of_next_boot(root->fd, &status->settings);
	facts.trace_fault = obstacle_to_tracing(status, &obstacle);
	status->requested = facts.requested;
	status->update_pending = facts.marker == MARKER_OFFLINE_UPDATE;
	status->read_only = facts.state_fault;
	measured_load_history(&status->measured, root, &facts);
	state = examine_lists(&search, status);
	collect_gathering(root, status);
	status->next_boot = predict_next_boot(status, facts, state, search.failure.text);
}

const char *status_recorder_log(const struct status *status)
{
	return init_runs_scripts(status->setup.init) ? "see " SCRIPT_LOG_PATH
						     : "see 'journalctl -b -u bootwarm-record'";
}

const char *status_recording_state(const struct status *status)
{
	if (status->tracing)
		return "running";
	if (status->recording.error == -ENOENT)
		return status_file_is(&status->boot, "action", "record") ? "unsaved" : NULL;
	return status_file_text(&status->recording, "state") ?: "unknown";
}
