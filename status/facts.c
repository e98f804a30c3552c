#include "status/facts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "system/paths.h"
#include "base/text.h"
#include "cli/message.h"
#include "setup/setup.h"
#include "system/listed_mount.h"

/* One of the links that enable makes. */
#define ENABLED_LINK "/etc/systemd/system/sysinit.target.wants/bootwarm-record.service"

void status_done(struct status *status)
{
	status_file_done(&status->boot);
	status_file_done(&status->recording);
	status_file_done(&status->refresh);
	measured_done(&status->measured);
}

/* A mere folder is yet to become a file system, so the disk that holds it now says nothing. */
static bool is_for_another_filesystem(const struct root *root, const struct list *list)
{
	AUTO(kernel_fds_close) struct kernel_fds machine = kernel_fds_open();
	AUTO(listed_mount_close) struct listed_mount target = LISTED_MOUNT_CLOSED;

	return listed_mount_open(&machine, root->fd, list, 0, &target) == -ESTALE;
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

/* The replayer may have finished since its report was read, so that is read again first. */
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

/* The kernel, its boot ID and /run all stay, so only systemd knows. Before 256 it keeps no count.
 */
static bool was_soft_rebooted(const struct root *root)
{
	uint64_t number;

	return root->running && root_has(root, "/run/systemd/system") &&
	       (ask_systemd("--property=SoftRebootsCount", &number) ||
		ask_systemd("--property=ActiveEnterTimestampMonotonic shutdown.target", &number)) &&
	       number > 0;
}

static bool was_enabled_since_boot(const struct root *root)
{
	AUTO_CLOSE int fd = root_open_path(root, ENABLED_LINK, O_PATH | O_NOFOLLOW);
	struct timespec uptime;
	struct stat link;

	return fstat(fd, &link) == 0 && clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 &&
	       link.st_mtime >= time(NULL) - uptime.tv_sec && link.st_mtime <= time(NULL) + 1;
}

/* The guard and the recorder read this FIFO until they exit. */
static bool recorder_runs(const struct root *root)
{
	AUTO_CLOSE int fd = root_open_path(root, SIGNAL_FIFO_PATH, O_WRONLY | O_NONBLOCK);

	return fd >= 0;
}

static void gather_this_boot(const struct root *root, struct status *status)
{
	/* First, so that a recorder which has just finished is not taken for one that died. */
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

void status_gather(const struct root *root, struct status *status)
{
	status->running = root->running;
	status->soft_rebooted = was_soft_rebooted(root);
	status->boot.error = status->recording.error = -ENOENT;
	if (!status->soft_rebooted)
		gather_this_boot(root, status);
	status->refresh = status_file_load(root, REFRESH_STATUS_PATH);
	if (status->soft_rebooted && status_file_is(&status->refresh, "after", "boot"))
		status->refresh.error = -ENOENT;

	status->enabled = setup_is_enabled(root);
	status->partly_enabled = !status->enabled && setup_has_traces(root);
	status->enabled_since_boot = was_enabled_since_boot(root);
	status->bad_settings = root_settings(root, &status->settings, &status->settings_fault) < 0;
	status->list_state = examine_list(root, status);
	status->requested = locate_record_request(root->fd, &status->settings);
	status->update_pending = locate_offline_update(root->fd);
	status->read_only =
		!status->settings.record && locate_state_fault(root->fd, &status->settings);
	measured_load_history(&status->measured, root, &status->settings);
}

static struct next_boot next_boot(const char *action, const char *reason, const char *detail)
{
	struct next_boot next = { .action = action };

	fault_set(&next.reason, 0, "%s%s", reason, detail);
	return next;
}

struct next_boot status_next_boot(const struct status *status)
{
	const struct settings *settings = &status->settings;

	if (status->partly_enabled)
		return next_boot(NULL, "the set-up is incomplete; run 'bootwarm enable'", "");
	if (!status->enabled)
		return next_boot("none", "bootwarm is not enabled; run 'bootwarm enable'", "");
	if (!settings->enabled)
		return next_boot("none", "bootwarm is " TURNED_OFF_TEXT, settings->enabled_by.text);
	if (status->update_pending)
		return next_boot("none", "it installs updates offline", "");
	if (settings->record)
		return next_boot("record", "a recording is asked for by ",
				 settings->record_by.text);
	if (status->tracing)
		return next_boot("replay", "this boot's recording will give it a list", "");
	if (status->read_only &&
	    (status->list_state == LIST_ABSENT || status->list_state == LIST_UNUSABLE))
		return next_boot("none",
				 "there is no usable list, and a recording could not be kept: ",
				 "the state folder is read-only or volatile");
	if (status->requested && !status->read_only)
		return next_boot("record", "a recording was asked for", "");
	if (status->list_state == LIST_ABSENT)
		return next_boot("record", "there is no list yet", "");
	if (status->list_state == LIST_UNUSABLE)
		return next_boot("record", "the list is unusable", "");
	if (status->measured.backing_off)
		return next_boot(status->measured.limit_bytes ? "replay" : "none",
				 status->measured.backoff_reason, "");
	if (status->list_state == LIST_CLOSED)
		return next_boot(NULL, "it replays if the list is sound, which only root can check",
				 "");
	return next_boot("replay", "there is a sound list", "");
}

const char *status_recording_state(const struct status *status)
{
	if (status->tracing)
		return "running";
	if (status->recording.error == -ENOENT)
		return status_file_is(&status->boot, "action", "record") ? "unsaved" : NULL;
	return status_file_text(&status->recording, "state") ?: "unknown";
}
