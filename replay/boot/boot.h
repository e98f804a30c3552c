/* What the parts of the replayer share. */
#pragma once

#include "blocklist/list.h"
#include "system/settings.h"

/* mounts.c. In a chroot on a plain folder, these mount nothing. */

/* Mounts those of /proc, /sys and /dev that are not mounted yet, and detaches them again. */
void boot_borrow_mounts(bool in_initramfs);
void boot_return_mounts(void);

/* RUN_FOLDER or EARLY_RUN_FOLDER. NULL if neither would be gone at the next boot. */
const char *boot_choose_run_folder(void);

/* Puts what an earlier run left where the recorder looks. Unless forced, waits for /run. */
void boot_attach(bool forced);

/* report.c */

/* Gives KEY=VALUE lines of the boot's status file. False if the boot needs attention. */
bool boot_sum_up(struct fault *summary);

/* process.c */

void boot_process_outlive_switch(char *program_name);

/* Does that, and opens the log and status file. -EEXIST on a second run. */
int boot_process_init(char *program_name);

/* Leaves the session, the output and the systemd unit of the caller. */
void boot_process_detach(void);

/* True after a signal to stop. Call it often: after the root switch it resets the process name. */
bool boot_should_stop(void);

/* Writes one line to the kernel's log. */
void boot_log(const char *format, ...) PRINTF_LIKE(1);

/* Writes one line to the console too, since the boot is waiting and its user should know why. */
void boot_show(const char *format, ...) PRINTF_LIKE(1);

/* True if the first process no longer holds the root switch. */
bool boot_switch_went_ahead(int hold_fd);

/* Appends KEY=VALUE lines to the boot's status file. */
void boot_status_append(const char *format, ...) PRINTF_LIKE(1);
int boot_status_fd(void);

/* Where a file in RUN_FOLDER is for this run, until the next call. "" if there is no folder. */
const char *boot_run_path(const char *path);

/* Removes a file in RUN_FOLDER, even after the root switch has moved /run away. */
void boot_remove_run_file(const char *path);

/* Undoes boot_process_init(), so that the next run counts as the first. */
void boot_leave_to_next_run(void);

/* worker.c */

void boot_stay_out(const char *reason);

struct boot_job {
	const char *root, *cmdline;
	char program[SETTING_PATH_BYTES]; /* the path that the replayer was started by */
	bool early;
	bool by_init; /* the root is the running one */
};

/* May write a new timeout to hold_fd, and closes it when the root switch may go ahead. */
void boot_work(const struct boot_job *job, int hold_fd);

/* probing.c */

/* For a disk such as "sda". Returns at once, and later in a process that it leaves behind. */
void boot_serve_probes(const char *disk, uint32_t deadline_s);

/* gathering.c */

struct boot_gathering {
	const struct list *list;
	const struct settings *settings;
	int root_fd, hold_fd;
	bool by_init;
};

bool boot_is_asked_to_gather(int root_fd, const struct settings *settings);

/* Takes until the deadline at most, and leaves the mounts as they were. Reports its own result. */
void boot_gather(const struct boot_gathering *job);

/* trace.c */

enum guard_order {
	GUARD_SUSPEND_FAULT_AROUND = 'c', /* shows the use of each page, but costs more faults */
	GUARD_RELEASE_SWITCH = 'g',
};

/*
 * Starts the trace, and its guard, which ends it when the recorder exits or at the deadline. The
 * guard closes root_fd at once, and hold_fd when all events are on and it is ordered to. Returns a
 * descriptor for orders. On failure nothing is left behind.
 */
int boot_trace_start(const struct settings *settings, int root_fd, int hold_fd,
		     struct fault *fault);
void boot_trace_order(int orders_fd, enum guard_order order);
