/* Starts the boot's trace and sees to its end. libtracefs needs glibc, so this writes the files. */
#include "replay/boot/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "trace/events.h"
#include "trace/kprobes.h"
#include "base/syscalls.h"

#define INSTANCE_PATH "instances/" TRACE_INSTANCE
/* For all CPUs together. It has to last only until the recorder starts to empty it. */
#define BUFFER_BYTES (12 * MIB)
#define BUFFER_SHARE_OF_MEMORY 32
/* How long the recorder may take to empty the buffer after the deadline. */
#define DRAIN_GRACE_MS 30000

struct trace {
	int tracefs_fd;
	int guard_fd;
	int signal_fd; /* never read here: it keeps a signal until the recorder has started */
	int orders[2];
	int hold_fd;
	bool exact, has_probes;
	struct saved_setting fault_around;
};

static void trace_close(struct trace *trace)
{
	closep(&trace->tracefs_fd);
	closep(&trace->guard_fd);
	closep(&trace->signal_fd);
	closep(&trace->orders[0]);
	closep(&trace->orders[1]);
}

static int set_in_instance(const struct trace *trace, const char *name, const char *value)
{
	AUTO_CLOSE int fd = -1;
	char path[160];

	snprintf(path, sizeof(path), INSTANCE_PATH "/%s", name);
	fd = openat(trace->tracefs_fd, path, O_WRONLY, 0);
	return fd < 0 ? -errno : write_all(fd, value, strlen(value));
}

static int open_tracefs(struct trace *trace, struct fault *fault)
{
	if (access(TRACEFS_PATH "/instances", F_OK) < 0 &&
	    mount("tracefs", TRACEFS_PATH, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0 &&
	    errno != EBUSY)
		return fault_set(fault, -ENODEV, NO_TRACEFS_TEXT);
	if (access(TRACEFS_PATH "/instances", F_OK) < 0)
		return fault_set(fault, -EPERM, LOCKED_DOWN_TEXT);
	if (access(TRACEFS_PATH "/" REQUIRED_EVENT_PATH, F_OK) < 0)
		return fault_set(fault, -ENODEV, NO_EVENT_TEXT);
	trace->tracefs_fd = open(TRACEFS_PATH, O_RDONLY | O_DIRECTORY);
	return trace->tracefs_fd < 0 ? fault_set(fault, -EPERM, LOCKED_DOWN_TEXT) : 0;
}

/* The file holds ranges such as "0-3,8". */
static unsigned count_online_cpus(void)
{
	char ranges[1024] = "";
	unsigned n_cpus = 0;

	read_line_file(AT_FDCWD, "/sys/devices/system/cpu/online", ranges, sizeof(ranges));
	for (char *rest = ranges, *range; (range = strsep(&rest, ","));) {
		unsigned long first = strtoul(range, &range, 10);

		n_cpus += *range == '-' ? strtoul(range + 1, NULL, 10) - first + 1 : 1;
	}
	return MAX(n_cpus, 1);
}

static int enable_event(const struct trace *trace, const struct trace_event *event)
{
	char path[128];

	snprintf(path, sizeof(path), "events/%s/%s/enable", event->system ?: TRACE_INSTANCE,
		 event->name);
	return set_in_instance(trace, path, "1");
}

static int configure_instance(const struct trace *trace)
{
	uint64_t total_bytes = BUFFER_BYTES;
	struct sysinfo memory;
	char text[128];
	int r;

	if (sysinfo(&memory) == 0)
		total_bytes = MIN(total_bytes, (uint64_t)memory.totalram * memory.mem_unit /
						       BUFFER_SHARE_OF_MEMORY);
	snprintf(text, sizeof(text), "%u", (unsigned)(total_bytes / KIB / count_online_cpus()));
	r = set_in_instance(trace, "buffer_size_kb", text);
	if (r < 0)
		return r;
	/* When the buffer is full, the boot's earlier reads are the ones to keep. */
	set_in_instance(trace, "options/overwrite", "0");

	r = enable_event(trace, &trace_events[0]);
	return r < 0 ? r : set_in_instance(trace, "tracing_on", "1");
}

/* The guard does this beside the first reads of a replay, which need none of these events. */
static void enable_other_events(struct trace *trace, bool exact)
{
	bool has_events = faccessat(trace->tracefs_fd, ACCESS_EVENT_PATH, F_OK, 0) == 0;

	trace->has_probes = exact && !has_events &&
			    kprobes_add(trace->tracefs_fd, TRACE_INSTANCE, KPROBES_USE) >= 0;
	trace->exact = exact && (has_events || trace->has_probes);
	for (size_t i = 1; i < N_ELEMENTS(trace_events); i++) {
		enum event_meaning meaning = trace_events[i].meaning;
		int r = 0;

		if (meaning < (trace->exact ? EVENT_LOOKED_UP : EVENT_PAGES_USED))
			r = enable_event(trace, &trace_events[i]);
		/* The silence of an event that failed would pass for pages that nobody used. */
		if (r < 0 && r != -ENOENT && meaning >= EVENT_PAGES_USED)
			trace->exact = false;
	}
	if (!trace->exact)
		return;
	boot_open_fault_around(&trace->fault_around);
	boot_status_append("grain_bytes=65536");
}

static int open_fifo(const char *path, mode_t mode, int flags)
{
	int fd = mkfifo(path, mode) < 0 ? -1 : open(path, flags | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

static int open_fifos(struct trace *trace)
{
	trace->signal_fd = open_fifo(SIGNAL_FIFO_PATH, 0622, O_RDWR);
	if (trace->signal_fd < 0)
		return trace->signal_fd;
	trace->guard_fd = open_fifo(GUARD_FIFO_PATH, 0600, O_RDONLY);
	return MIN(trace->guard_fd, 0);
}

static void end_trace(struct trace *trace)
{
	uint64_t give_up_ms = sys_uptime_ms() + DRAIN_GRACE_MS;

	set_in_instance(trace, "tracing_on", "0");
	set_in_instance(trace, "events/enable", "0");
	boot_restore_setting(&trace->fault_around);
	if (trace->has_probes)
		kprobes_remove(trace->tracefs_fd, TRACE_INSTANCE, KPROBES_USE);
	boot_remove_run_file(GUARD_FIFO_PATH);
	/* A recorder takes this as its cue. Its open buffers keep the instance until it is done. */
	closep(&trace->guard_fd);

	while (unlinkat(trace->tracefs_fd, INSTANCE_PATH, AT_REMOVEDIR) < 0 && errno == EBUSY) {
		if (sys_uptime_ms() > give_up_ms || boot_should_stop()) {
			set_in_instance(trace, "buffer_size_kb", "1");
			break;
		}
		poll(NULL, 0, 100);
	}
}

/* When the worker has gone, there is nothing left to wait for. */
static void take_order(struct trace *trace)
{
	char order = GUARD_LET_BOOT_GO;

	if (read(trace->orders[0], &order, sizeof(order)) == 0)
		closep(&trace->orders[0]);
	if (order == GUARD_LOOK_CLOSELY && boot_suspend_fault_around(&trace->fault_around))
		boot_status_append("grain_bytes=%u", getpagesize());
	if (order == GUARD_LET_BOOT_GO)
		closep(&trace->hold_fd);
}

/* A FIFO hangs up only when a writer has come and gone, whether by its own will or not. */
static void guard(struct trace *trace, const struct settings *settings)
{
	uint64_t deadline_ms = sys_uptime_ms() + settings->deadline_s * UINT64_C(1000);

	prctl(PR_SET_NAME, (unsigned long)"bootwarm-guard", 0, 0, 0);
	enable_other_events(trace, settings->exact);
	while (!boot_should_stop() && sys_uptime_ms() < deadline_ms) {
		struct pollfd others[] = { { .fd = trace->guard_fd },
					   { .fd = trace->orders[0], .events = POLLIN } };

		poll(others, N_ELEMENTS(others), 500);
		if (others[0].revents)
			break;
		if (others[1].revents)
			take_order(trace);
	}
	closep(&trace->hold_fd);
	end_trace(trace);
}

int boot_trace_start(const struct settings *settings, int root_fd, int hold_fd, struct fault *fault)
{
	AUTO(trace_close)
	struct trace trace = { .tracefs_fd = -1,
			       .guard_fd = -1,
			       .signal_fd = -1,
			       .orders = { -1, -1 },
			       .hold_fd = hold_fd,
			       .fault_around.fd = -1 };
	int r;

	r = open_tracefs(&trace, fault);
	if (r < 0)
		return r;
	if (mkdirat(trace.tracefs_fd, INSTANCE_PATH, 0750) < 0)
		return fault_set(fault, -errno, "cannot make a trace instance: %s",
				 strerror(errno));

	r = configure_instance(&trace);
	if (r >= 0)
		r = open_fifos(&trace);
	if (r >= 0 && (pipe(trace.orders) < 0 || (r = fork()) < 0))
		r = -errno;
	if (r < 0) {
		end_trace(&trace);
		if (r == -EPERM)
			return fault_set(fault, r, LOCKED_DOWN_TEXT);
		return fault_set(fault, r, "cannot start the trace: %s", strerror(-r));
	}
	if (r > 0)
		return TAKE_FD(trace.orders[1]);

	close(root_fd);
	closep(&trace.orders[1]);
	guard(&trace, settings);
	_exit(0);
}

void boot_trace_order(int orders_fd, enum guard_order order)
{
	const char byte = order;

	write_all(orders_fd, &byte, sizeof(byte));
}
