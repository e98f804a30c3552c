/* What status finds out about a system, collected once. */
#pragma once

#include "blocklist/totals.h"
#include "setup/setup.h"
#include "status/kernel_config.h"
#include "status/measured.h"
#include "system/boot_decision.h"
#include "system/list_search.h"
#include "system/status_file.h"
#include "upkeep/gathering.h"

enum list_state {
	LIST_USABLE,
	LIST_ABSENT,
	LIST_UNUSABLE,
	LIST_CLOSED, /* this user may not read it */
};

struct next_boot {
	const char *action; /* NULL if unknown */
	struct fault reason;
};

struct gathering_status {
	bool is_requested;
	bool is_judged; /* only root can judge it, and only on the running system */
	struct gathering_prospect prospect;
	struct status_file record;
};

struct status {
	bool enabled, partly_enabled, tracing, watching, requested, read_only, bad_settings;
	bool soft_rebooted;  /* if so, the status files are an earlier boot's, and ignored */
	bool update_pending; /* the next boot installs updates offline */
	bool recorder_runs, enabled_since_boot, running;
	struct setup setup;
	struct missing_options missing_options; /* none unless the root is running */
	struct settings settings;
	struct fault settings_fault;
	enum list_state list_state; /* of the first list in the search order */
	char list_path[STATE_PATH_BYTES];
	struct fault list_fault;
	struct list_totals totals;
	struct status_file boot, recording, refresh;
	struct measured measured;
	struct gathering_status gathering;
	struct next_boot next_boot;
};

void status_collect(const struct root *root, struct status *status);
/* Apart from the rest, since it loads the list whole and simulates it. */
void status_estimate_gathering(const struct root *root, struct status *status);
void status_done(struct status *status);

/* Where the recorder's messages are, as "see ...". */
const char *status_recorder_log(const struct status *status);

/* NULL if this boot has had no recording. */
const char *status_recording_state(const struct status *status);
