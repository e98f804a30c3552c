/* Measures a traced boot, and leaves what a prefetched one missed and used for the pass after it.
 */
#pragma once

#include "system/status_file.h"
#include "upkeep/state.h"
#include "record/record.h"

/* Takes from the initramfs's report how closely use is being traced. */
void watch_prepare_log(struct page_log *log, const struct status_file *boot);

/* Corrects that report, once the log has shown what large folios hid. */
void watch_report_grain(const struct page_log *log);

/* Call it as soon as the trace has ended, before bootwarm reads anything itself. */
struct figures watch_measure(const struct root *root, struct page_log *log,
			     const struct record_result *result);

/* For status, and for backing off. Reports its own failure. */
void watch_save_figures(const struct root *root, const struct state_paths *state,
			const struct figures *figures);

/* What bootwarm-record.service does in a prefetched boot. Reports its own failure. */
int watch_boot(const struct root *root, const struct settings *settings,
	       const struct status_file *boot);
