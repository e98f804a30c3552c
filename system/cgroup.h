/* The memory that the caller's cgroups leave to a replay. A boot's replay is in the root cgroup. */
#pragma once

#include <stdint.h>

/*
 * The smallest headroom under the memory limits of the process's cgroup and its ancestors, or
 * UINT64_MAX with no limit. Reclaimable memory counts as free. root_fd holds proc/ and sys/.
 */
uint64_t cgroup_available_bytes(int root_fd);
