/* Measures a traced boot, and saves what a prefetched one missed and used, for learning. */
#pragma once

#include "record/record.h"
#include "system/status_file.h"
#include "upkeep/state.h"

/* The running boot, as the initramfs program left it. */
struct traced_boot {
	const struct root *root;
	const struct settings *settings;
	const struct status_file *status;
	const struct message_sink *warnings;
};

/* Loads the boot's status file. After a stall, waits until the initramfs program has decided. */
struct status_file watch_load_boot_status(const struct root *root);

/* An empty log that knows whether, and how finely, this boot's use of pages is traced. */
struct page_log watch_new_log(const struct traced_boot *boot);

/* Corrects grain_bytes in the boot's status file, once the log has shown the size of folios. */
void watch_correct_grain(const struct page_log *log);

/* Call this as soon as the trace has ended, before bootwarm reads anything itself. */
struct figures watch_measure(const struct traced_boot *boot, struct page_log *log,
			     const struct record_result *result);

/* Saves the figures for status and for backoff. */
void watch_save_figures(const struct traced_boot *boot, const struct state_paths *state,
			const struct figures *figures);

/* What bootwarm-record.service does in a prefetched boot. The fault is set on failure. */
int watch_boot(const struct traced_boot *boot, struct fault *fault);
