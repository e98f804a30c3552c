/* Measures direct reclaim, in which a process has to free memory before it can allocate any. */
#pragma once

#include "base/util.h"

/* Part of a page log, which frees it. */
struct reclaim_log {
	struct reclaim_event *events;
	size_t n_events, capacity;
};

struct reclaim_totals {
	uint64_t count, total_ns, longest_ns;
};

/* Events may come in any order, since a process can move between CPUs. -E2BIG when full. */
int reclaim_log_add(struct reclaim_log *log, uint32_t pid, uint64_t time_ns, bool begins);

struct reclaim_totals reclaim_log_sum(struct reclaim_log *log);
