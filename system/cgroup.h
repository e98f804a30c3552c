/* The memory that the caller's cgroups leave to a replay. A boot's replay is in the root cgroup. */
#pragma once

#include <stdint.h>

/*
 * The least that the process's memory cgroup and its ancestors have left under their limits, with
 * what the kernel can reclaim counted as free. UINT64_MAX if there is no limit. /proc and /sys
 * are looked for in root_fd.
 */
uint64_t cgroup_available_bytes(int root_fd);
