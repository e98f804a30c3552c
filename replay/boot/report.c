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

bool boot_sum_up(struct fault *summary)
{
	AUTO_FREE char *lines =
		read_small_file(AT_FDCWD, BOOT_STATUS_PATH)
			?: read_small_file(AT_FDCWD, EARLY_RUN_FOLDER "/" BOOT_STATUS_NAME);
	const struct text action = key_value_find(lines, "action");

	fault_set(summary, 0, "%s",
		  lines ? "" : "action=none\nreason=the replayer did not run in this boot\n");
	for (size_t i = 0; i < N_ELEMENTS(keys); i++) {
		const struct text value = key_value_find(lines, keys[i]);
		const size_t length = strlen(summary->text);

		if (text_bytes(value) > 0)
			snprintf(summary->text + length, sizeof(summary->text) - length,
				 "%s=%.*s\n", keys[i], (int)text_bytes(value), value.at);
	}
	return text_is(action, "record") ||
	       (text_is(action, "replay") && !text_is(key_value_find(lines, "state"), "stopped"));
}
