/* Sums up what the replayer did in this boot, for a device that has no 'bootwarm status'. */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/key_value.h"
#include "system/kernel_files.h"

/* The file has more, and some keys more than once. */
static const char *const keys[] = {
	"action",	 "reason",	  "state",	"started_by",
	"list",		 "disk",	  "files",	"listed_files",
	"skipped_files", "changed_files", "data_bytes", "metadata_bytes",
	"listed_bytes",	 "start_ms",	  "replay_ms",	"held_ms",
};

static char *read_status_file(void)
{
	return read_small_file(AT_FDCWD, BOOT_STATUS_PATH)
		       ?: read_small_file(AT_FDCWD, EARLY_RUN_FOLDER "/" BOOT_STATUS_NAME);
}

static bool worker_is_gone(void)
{
	AUTO_FREE char *lines = read_status_file();
	const struct text pid = key_value_find(lines, "pid");
	char path[48], name[32] = "";

	snprintf(path, sizeof(path), "/proc/%.*s/comm", (int)text_bytes(pid), pid.at);
	read_line_file(AT_FDCWD, path, name, sizeof(name));
	return text_bytes(pid) > 0 && strcmp(name, "bootwarm-replay") != 0;
}

bool boot_sum_up(struct fault *summary)
{
	/* Check this before loading the file, or a worker that just finished would seem killed. */
	const bool is_gone = worker_is_gone();
	AUTO_FREE char *lines = read_status_file();
	const struct text action = key_value_find(lines, "action");
	struct text state = key_value_find(lines, "state");

	if (is_gone && text_is(state, "running"))
		state = text_of("killed");
	fault_set(summary, 0, "%s",
		  lines ? "" : "action=none\nreason=the replayer did not run in this boot\n");
	for (size_t i = 0; i < N_ELEMENTS(keys); i++) {
		const struct text value =
			strcmp(keys[i], "state") == 0 ? state : key_value_find(lines, keys[i]);
		const size_t length = strlen(summary->text);

		if (text_bytes(value) > 0)
			snprintf(summary->text + length, sizeof(summary->text) - length,
				 "%s=%.*s\n", keys[i], (int)text_bytes(value), value.at);
	}
	return text_is(action, "record") ||
	       (text_is(action, "replay") && !text_is(state, "stopped") &&
		!text_is(state, "killed"));
}
