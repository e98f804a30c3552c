/* Records this boot, or asks for a recording of the next one. */
#pragma once

#include "blocklist/totals.h"
#include "upkeep/watch.h"

struct recording {
	struct record_result result;
	struct list_totals totals;
	uint64_t bulk_bytes;
};

/* Each sets the fault on failure. */

/*
 * Follows the boot's trace to its end and saves the own list. -ENOENT if the boot is not traced,
 * -EBUSY if another recorder has the trace, and -EINTR after an early shutdown. A service also
 * waits for a read-only state folder to become writable.
 */
int record_this_boot(const struct traced_boot *boot, bool as_service, struct recording *ret,
		     struct fault *fault);
int record_next_boot(const struct root *root, const struct settings *settings, bool exact,
		     struct fault *fault);

/* Asks for a recording if the next boot would otherwise replay the vendor's list or another. */
int record_after_reset(const struct root *root, const struct settings *settings,
		       struct fault *fault);
