/* Checks the reasons to leave a boot alone, to record it or to replay it, in order of priority. */
#include "system/boot_decision.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "system/in_root.h"
#include "system/state_folder.h"

#define MAX_LIMIT_FILE_BYTES (4 * KIB)
#define REQUEST_TEXT "a new recording was asked for"

static struct boot_decision decided(enum boot_action action, const char *reason, const char *detail)
{
	struct boot_decision decision = { .action = action };

	snprintf(decision.reason, sizeof(decision.reason), "%s%s", reason, detail);
	return decision;
}

/* The decision, if nothing were to prevent a recording. */
static struct boot_decision choose_action(const struct boot_facts *facts)
{
	const struct settings *settings = facts->settings;

	/* A check may run on the mounted root, and repair the blocks that a replay would read. */
	if (facts->marker == MARKER_FORCED_FSCK)
		return decided(BOOT_NONE, FORCED_FSCK_TEXT, "");
	if (facts->marker == MARKER_OFFLINE_UPDATE)
		return decided(BOOT_NONE,
			       facts->of_next_boot ? "it installs updates offline" : RESCUE_TEXT,
			       "");
	if (!settings->enabled)
		return decided(BOOT_NONE, TURNED_OFF_TEXT, settings->enabled_by.text);
	if (!facts->of_next_boot && (settings->rescue || settings->forced_fsck))
		return decided(BOOT_NONE, settings->rescue ? RESCUE_TEXT : FORCED_FSCK_TEXT, "");
	if (facts->kdump)
		return decided(BOOT_NONE, "this is a kdump kernel", "");
	if (settings->record)
		return decided(BOOT_RECORD, REQUEST_TEXT " by ", settings->record_by.text);
	if (facts->requested && !facts->state_fault)
		return decided(BOOT_RECORD, REQUEST_TEXT, "");
	return decided(facts->list_fault ? BOOT_RECORD : BOOT_REPLAY, facts->list_fault ?: "", "");
}

struct boot_decision boot_decide(const struct boot_facts *facts)
{
	struct boot_decision decision = choose_action(facts);
	size_t length = strlen(decision.reason);
	const char *obstacle = facts->settings->lost_exclude
				       ? LOST_EXCLUDE_TEXT
				       : facts->state_fault ?: facts->trace_fault;

	if (decision.action == BOOT_RECORD && obstacle) {
		decision.action = facts->list_fault ? BOOT_NONE : BOOT_REPLAY;
		decision.obstacle = obstacle;
		snprintf(decision.reason + length, sizeof(decision.reason) - length,
			 "; cannot record: %s", obstacle);
	}
	return decision;
}

bool boot_is_watched(const struct boot_facts *facts)
{
	return facts->settings->watch && !facts->state_fault && !facts->trace_fault;
}

bool boot_read_limit(const struct boot_facts *facts, int root_fd, uint64_t *ret_bytes)
{
	AUTO_FREE char *text = NULL;
	char path[STATE_PATH_BYTES];
	struct text digits;

	if (!boot_is_watched(facts))
		return false;
	state_folder_own_file(root_fd, facts->settings, LIMIT_NAME, path);
	text = in_root_read_text(root_fd, path, MAX_LIMIT_FILE_BYTES);
	digits = text_of(text ?: "");
	return text_take_number(&digits, MAX_OFFSET, ret_bytes) == 0;
}

enum boot_marker boot_find_marker(int root_fd)
{
	if (in_root_exists(root_fd, "/forcefsck", 0))
		return MARKER_FORCED_FSCK;
	/* A dangling link counts: its target may be on a file system that is not mounted yet. */
	if (in_root_exists(root_fd, "/system-update", O_NOFOLLOW) ||
	    in_root_exists(root_fd, "/etc/system-update", O_NOFOLLOW))
		return MARKER_OFFLINE_UPDATE;
	return MARKER_NONE;
}

void boot_read_state(struct boot_facts *facts, int root_fd)
{
	char path[STATE_PATH_BYTES];

	state_folder_own_file(root_fd, facts->settings, RECORD_REQUEST_NAME, path);
	settings_apply_file(facts->settings, root_fd, path, NULL);
	facts->requested = in_root_exists(root_fd, path, 0);
	/* Whoever sets "record" is trusted to make the state folder writable later in the boot. */
	if (!facts->settings->record)
		facts->state_fault = state_folder_fault(root_fd, facts->settings);
}

struct boot_facts boot_facts_of_next_boot(int root_fd, struct settings *settings)
{
	struct boot_facts facts = { .settings = settings, .of_next_boot = true };

	facts.marker = boot_find_marker(root_fd);
	boot_read_state(&facts, root_fd);
	return facts;
}

bool boot_would_record(int root_fd, const struct settings *settings, struct fault *why_not)
{
	struct settings copy = *settings;
	struct boot_facts facts = boot_facts_of_next_boot(root_fd, &copy);
	struct boot_decision decision;

	/* Pretend that there is no list: that forces a recording, as a request does. */
	facts.list_fault = "";
	decision = boot_decide(&facts);
	fault_set(why_not, 0, "%s", decision.obstacle ?: decision.reason);
	return decision.action == BOOT_RECORD;
}
