/* How much memory a replay may fill, and when it must stop. */
#pragma once

#include "system/settings.h"

/*
 * The smallest headroom under the memory limits of the process's cgroup and its ancestors, or
 * UINT64_MAX with no limit. Reclaimable memory counts as free. root_fd holds proc/ and sys/.
 */
uint64_t cgroup_available_bytes(int root_fd);

uint64_t memory_budget_bytes(const struct settings *settings);

/* For a replay on a running system: lowers the budget to what the caller's cgroups allow. */
void memory_fit_budget_to_cgroup(struct settings *settings);

/* Meaningful only during boot: later, the page cache normally fills the free memory. */
bool memory_is_short(void);
