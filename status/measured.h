/* What was measured of this boot and of earlier ones, and any backoff that followed. */
#pragma once

#include "blocklist/profile.h"
#include "system/boot_decision.h"
#include "upkeep/state.h"

struct measured {
	bool has_boot, has_most_missed;
	struct figures boot;
	struct profile most_missed;
	struct history history;
	bool backing_off;
	uint64_t limit_bytes; /* during a backoff; 0 if prefetch is paused */
	char backoff_reason[256];
};

void measured_load_boot(struct measured *measured, const struct root *root);
void measured_load_history(struct measured *measured, const struct root *root,
			   const struct boot_facts *facts);
void measured_done(struct measured *measured);
