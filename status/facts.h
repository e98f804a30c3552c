/* What status knows of a machine, gathered once. */
#pragma once

#include "cli/lists.h"
#include "system/status_file.h"
#include "cli/verbs/status_figures.h"

enum list_state {
	LIST_USABLE,
	LIST_ABSENT,
	LIST_UNUSABLE,
	LIST_CLOSED, /* to this user */
};

struct status {
	bool enabled, partly_enabled, tracing, watching, requested, read_only, bad_settings;
	bool soft_rebooted;  /* the reports under /run are of the boot before, and are left out */
	bool update_pending; /* an offline one */
	bool recorder_runs, enabled_since_boot, running;
	struct settings settings;
	struct fault settings_fault;
	enum list_state list_state;
	char list_path[LOCATED_PATH_BYTES];
	struct fault list_fault;
	struct list_totals totals;
	struct status_file boot, recording, refresh;
	struct measured measured;
};

struct next_boot {
	const char *action; /* NULL if unknown */
	struct fault reason;
};

void status_gather(const struct root *root, struct status *status);
void status_done(struct status *status);

struct next_boot status_next_boot(const struct status *status);

/* NULL if this boot has had no recording. */
const char *status_recording_state(const struct status *status);
