/* Where the two programs find each other's files. */
#pragma once

#define CONFIG_PATH "/etc/bootwarm.conf"

#define STATE_FOLDER "/var/lib/bootwarm"
/* Used when /var is a file system of its own, which the initramfs does not mount. */
#define ROOT_STATE_FOLDER "/.bootwarm"
/* In a state folder that A/B slots share, each has a folder of this name and its key. */
#define SLOT_FOLDER_PREFIX "slot-"
#define LIST_NAME "boot.list"
/* While this file is in the state folder, boots are recorded although there is a list. */
#define RECORD_REQUEST_NAME "record-next-boot"
#define HISTORY_NAME "history"
#define EVIDENCE_NAME "evidence"
/* Exists while bootwarm backs off, and holds the most bytes that a boot may prefetch. */
#define LIMIT_NAME "limit"

/* On the real root for a vendor's list, and in the initramfs for an embedded one. */
#define VENDOR_FOLDER "/usr/lib/bootwarm"
#define VENDOR_LIST_PATH VENDOR_FOLDER "/" LIST_NAME

#define RUN_FOLDER "/run/bootwarm"
/* What the initramfs and the recorder did in this boot, as lines of KEY=VALUE. */
#define BOOT_STATUS_PATH RUN_FOLDER "/boot"
#define RECORDING_STATUS_PATH RUN_FOLDER "/recording"
/* What was measured of this boot, and the three profiles that only root may read. */
#define FIGURES_PATH RUN_FOLDER "/figures"
#define MISSED_PATH RUN_FOLDER "/missed"
#define USED_PATH RUN_FOLDER "/used"
#define MOST_MISSED_PATH RUN_FOLDER "/most-missed"
/* What the last refresh in this boot did, as lines of KEY=VALUE. */
#define REFRESH_STATUS_PATH RUN_FOLDER "/refresh"
/* Exists once the pass after boot has begun. */
#define AFTER_BOOT_MARK_PATH RUN_FOLDER "/pass"
/* A FIFO that exists while the boot is traced. The guard ends the trace when its writer goes. */
#define GUARD_FIFO_PATH RUN_FOLDER "/tracing"
/* A FIFO that anyone may write a boot_signal to. */
#define SIGNAL_FIFO_PATH RUN_FOLDER "/signal"

enum boot_signal {
	BOOT_SIGNAL_FINISHED = 'f', /* stop after the settling time */
	BOOT_SIGNAL_DONE = 'd',	    /* stop now */
};

#define TRACEFS_PATH "/sys/kernel/tracing"
#define TRACE_INSTANCE "bootwarm"
#define COMMAND_TRACE_INSTANCE "bootwarm_command"
/* Locked while a command is traced. It holds the fault_around_bytes that is to be put back. */
#define COMMAND_LOCK_PATH "/run/bootwarm-command.lock"

/* Under a user's home. Not by XDG_STATE_HOME, which neither sudo nor an update hook can see. */
#define NAMED_FOLDER "/.local/state/bootwarm"
#define NAMED_SUFFIX ".list"
