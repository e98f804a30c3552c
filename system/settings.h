/* The settings, from /etc/bootwarm.conf and from kernel options. */
#pragma once

#include "base/text.h"
#include "system/paths.h"

enum replay_mode {
	MODE_AUTO,
	MODE_DEVICE,
};

enum disk_kind {
	DISK_DETECT,
	DISK_HDD,
	DISK_FLASH,
};

enum switch_wait {
	WAIT_DEFAULT,
	WAIT_NONE,
	WAIT_FIRST,
	WAIT_ALL,
};

enum replay_priority {
	PRIORITY_AUTO,
	PRIORITY_NORMAL,
	PRIORITY_IDLE,
};

#define BUDGET_AUTO UINT64_MAX
#define MAX_EXCLUDES 32
#define MAX_SETTINGS_BYTES (64 * KIB)

/* Where a yes-or-no setting got its value. */
struct setting_origin {
	char text[112]; /* as "the kernel option rd.bootwarm=0"; "" for the default */
	bool in_file;
};

#define TURNED_OFF_TEXT "turned off by "
#define LOST_EXCLUDE_TEXT                                                                          \
	"a bad setting may be an exclude; correct it in /etc/bootwarm.conf or the kernel options"

struct settings {
	bool enabled;			/* "enabled" in the file; rd.bootwarm=0 */
	bool record;			/* record even if there is a list */
	char list[SETTING_PATH_BYTES];	/* "" for the search order */
	char state[SETTING_PATH_BYTES]; /* "" for the default folder */
	enum replay_mode mode;
	enum disk_kind disk;
	enum switch_wait wait;
	enum replay_priority priority;
	uint64_t budget_bytes;
	bool exact;	     /* record the pages used, not all that are read */
	bool watch;	     /* trace prefetched boots too, to measure them and learn */
	bool hooks;	     /* refresh the list from the update hooks */
	bool gather;	     /* ask for a gathering whenever one would pay */
	uint32_t timeout_s;  /* the longest hold on the root switch; 30 */
	uint32_t settle_s;   /* the quiet time after boot that ends the trace; 20 */
	uint32_t deadline_s; /* the longest that a trace or a gathering lasts; 300 */
	char exclude[MAX_EXCLUDES][SETTING_PATH_BYTES]; /* as given; see fsmap/exclusions.h */
	size_t n_excludes;
	bool lost_exclude; /* a bad setting may be an exclude, so nothing is to be recorded */
	struct setting_origin enabled_by, record_by, exact_by, watch_by, hooks_by;
	bool of_this_boot; /* the root is the running kernel's, and its options were applied */
	bool rescue;	   /* the kernel options ask for emergency, rescue or single-user mode */
	bool forced_fsck;  /* the kernel options force a file system check */
};

void settings_init(struct settings *settings);

/*
 * These apply every good setting, so that a typing error does not cost a boot its prefetch. They
 * fail if any setting was bad, and describe the first. A file's fault holds "line N: ".
 */
int settings_parse_file(struct settings *settings, const char *text, size_t n_bytes,
			struct fault *fault);
int settings_parse_cmdline(struct settings *settings, const char *cmdline, struct fault *fault);
int settings_apply_file(struct settings *settings, int root_fd, const char *path,
			struct fault *fault);

/* Loads the defaults, the root's /etc/bootwarm.conf and cmdline (or NULL). Always sets *ret. */
int settings_load(int root_fd, const char *cmdline, struct settings *ret, struct fault *fault);

/* The power of two that a size's unit stands for, as 20 for "M" and 0 for none. Else -ENOENT. */
int settings_size_unit_shift(struct text name);
