/* The work of a guard: the process that ends a trace even if its recorder dies or never starts. */
#include "trace/trace.h"

#include <poll.h>
#include <stdio.h>

#include "base/syscalls.h"

enum guard_wakeup trace_guard_wait(int recorder_fd, int orders_fd, uint64_t deadline_ms)
{
	/* A FIFO hangs up only after a writer has come and gone. A socket may be half closed. */
	struct pollfd slots[] = { { recorder_fd, POLLRDHUP, 0 }, { orders_fd, POLLIN, 0 } };

	if (sys_uptime_ms() >= deadline_ms)
		return WAKEUP_END;
	poll(slots, N_ELEMENTS(slots), 500);
	return slots[0].revents ? WAKEUP_END : slots[1].revents ? WAKEUP_ORDER : WAKEUP_IDLE;
}

void trace_stop(struct trace *trace)
{
	trace_set(trace, "tracing_on", "0");
	trace_set(trace, "events/enable", "0");
	trace_restore_fault_around(trace);
	kprobes_remove(trace, KPROBES_USE);
	kprobes_remove(trace, KPROBES_LOOKUPS);
}

void trace_tear_down(struct trace trace, const char *saved_fault_around)
{
	snprintf(trace.saved_fault_around, sizeof(trace.saved_fault_around), "%s",
		 saved_fault_around ?: "");
	if (trace.saved_fault_around[0])
		trace_open_fault_around(&trace);
	trace_open(&trace, NULL);
	trace_stop(&trace);
	trace_remove(&trace);
	trace_close(&trace);
}
