/* The refresh after boot, which also learns from what the boot missed and left unused. */
#pragma once

#include "upkeep/refresh.h"

enum after_boot_outcome {
	AFTER_BOOT_DONE,
	AFTER_BOOT_RAN_BEFORE, /* since the kernel started */
	AFTER_BOOT_ASKED_TO_GATHER,
	AFTER_BOOT_ASKED_TO_RECORD,
};

/* Waits for the end of the boot. Returns an outcome, or an error with the fault set. */
int refresh_after_boot(struct refresh *refresh, struct fault *fault);
