/* What the parts of the initramfs program share. */
#pragma once

#include "system/settings.h"

/* boot_process.c: being a process that outlives the initramfs. */

/* Opens the log and the report, and asks to be spared at the root switch. -EEXIST on a rerun. */
int boot_process_init(char *program_name);

/* Leaves the session, the output and the systemd unit of whatever ran us. */
void boot_process_detach(void);

/* True once a signal asks us to end. Call it often: it also gives up the plea to be spared. */
bool boot_should_stop(void);

/* One line in the kernel's log. */
void boot_log(const char *format, ...) PRINTF_LIKE(1);

/* Lines of KEY=VALUE for `bootwarm status`. */
void boot_status_append(const char *format, ...) PRINTF_LIKE(1);

/* Removes a file of RUN_FOLDER, which that path no longer reaches after the root switch. */
void boot_remove_run_file(const char *path);

/* Undoes boot_process_init(), so that the next run is no rerun. */
void boot_leave_to_next_run(void);

/* boot_worker.c */

/* NULL if there is none. */
const char *boot_reason_to_stay_out(const struct settings *settings);
void boot_stay_out(const char *reason);

/* May write a new timeout to hold_fd, and closes it when the root switch may go ahead. */
void boot_work(const char *root, const char *cmdline, bool early, int hold_fd);

/* boot_exact.c */

struct saved_setting {
	int fd; /* negative if it cannot be changed */
	bool changed;
	char value[24];
};

/* A fault maps 64 KiB of cached pages, whose use then goes unseen. Opening needs the initramfs. */
void boot_open_fault_around(struct saved_setting *saved);
bool boot_suspend_fault_around(struct saved_setting *saved);
void boot_restore_setting(struct saved_setting *saved);

/* boot_trace.c */

enum guard_order {
	GUARD_LOOK_CLOSELY = 'c', /* see the use of each page, which costs the boot more faults */
	GUARD_LET_BOOT_GO = 'g',
};

/*
 * Starts the trace, and a guard process that ends it: when the recorder has come and gone, or at
 * the deadline. The guard closes root_fd, and hold_fd once it is ready and has the order to.
 * Returns a descriptor for orders. On failure nothing is left behind.
 */
int boot_trace_start(const struct settings *settings, int root_fd, int hold_fd,
		     struct fault *fault);
void boot_trace_order(int orders_fd, enum guard_order order);
