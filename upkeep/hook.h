/* The refresh that an updater's hook runs: of the boot's list, and of each user's named lists. */
#pragma once

#include "upkeep/refresh.h"

struct hook {
	const char *root; /* NULL for "/" */
	const struct message_sink *warnings;
	void (*on_refreshed)(const struct refresh *refresh); /* must flush what it prints */
};

/* Never fails, and returns within two minutes. All that its worker prints goes to output_fd. */
void hook_refresh(const struct hook *hook, int output_fd);
