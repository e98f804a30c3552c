/* How much a replay may load, and when it must stop. */
#pragma once

#include "system/settings.h"

uint64_t memory_budget_bytes(const struct settings *settings);

/* For a replay on a running system: lowers the budget to what the caller's cgroups allow. */
void memory_fit_budget_to_cgroup(struct settings *settings);

/* Only for a boot, when free memory has not yet gone to the cache as a matter of course. */
bool memory_is_short(void);
