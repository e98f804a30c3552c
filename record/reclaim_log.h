/* Direct reclaim: the times that a process had to free memory before it could have any. */
#pragma once

#include "base/util.h"

struct reclaim_event {
	uint64_t time_ns;
	uint32_t pid;
	bool begins;
};

/* All zeroes is an empty log. */
struct reclaim_log {
	struct reclaim_event *events;
	size_t n_events, capacity;
};

struct reclaim_totals {
	uint64_t count, total_ns, longest_ns;
};

void reclaim_log_done(struct reclaim_log *log);

/* Events may come in any order, since a process can move between CPUs. -E2BIG when full. */
int reclaim_log_add(struct reclaim_log *log, struct reclaim_event event);

struct reclaim_totals reclaim_log_sum(struct reclaim_log *log);
