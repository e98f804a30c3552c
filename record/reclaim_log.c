/* Pairs the events that begin and end direct reclaim, and adds up their times. */
#include "record/reclaim_log.h"

#include <stdlib.h>

/* Limits the events to 1 MiB of memory, since a system that reclaims is short of it already. */
#define MAX_EVENTS 65536

struct reclaim_event {
	uint64_t time_ns;
	uint32_t pid;
	bool begins;
};

int reclaim_log_add(struct reclaim_log *log, uint32_t pid, uint64_t time_ns, bool begins)
{
	if (log->n_events == MAX_EVENTS ||
	    ARRAY_RESERVE(log->events, log->capacity, log->n_events + 1) < 0)
		return -E2BIG;
	log->events[log->n_events++] = (struct reclaim_event){ time_ns, pid, begins };
	return 0;
}

static int compare_events(const void *left, const void *right)
{
	const struct reclaim_event *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(b->begins, a->begins);
}

struct reclaim_totals reclaim_log_sum(struct reclaim_log *log)
{
	struct reclaim_totals totals = { 0 };

	if (log->n_events > 1)
		qsort(log->events, log->n_events, sizeof(*log->events), compare_events);
	for (size_t i = 1; i < log->n_events; i++) {
		const struct reclaim_event *begin = &log->events[i - 1], *end = &log->events[i];

		if (!begin->begins || end->begins || begin->pid != end->pid)
			continue;
		totals.count++;
		totals.total_ns += end->time_ns - begin->time_ns;
		totals.longest_ns = MAX(totals.longest_ns, end->time_ns - begin->time_ns);
	}
	return totals;
}
