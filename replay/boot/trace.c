/* Starts the trace of a boot, with its guard and the FIFOs that the recorder uses. */
#include "replay/boot/boot.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "trace/trace.h"

/* The buffer has to last only until the recorder starts to empty it. */
#define BUFFER_BYTES (12 * MIB)
/* How long the recorder may take to empty the buffer after the deadline. */
#define DRAIN_GRACE_MS 30000
#define DEBUGFS_PATH RUN_FOLDER "/debugfs"

struct boot_trace {
	struct trace trace;
	int guard_fd;
	int signal_fd; /* held open so that a signal waits for the recorder */
	int orders[2];
	int hold_fd;
};

static void boot_trace_close(struct boot_trace *boot)
{
	trace_close(&boot->trace);
	closep(&boot->guard_fd);
	closep(&boot->signal_fd);
	closep(&boot->orders[0]);
	closep(&boot->orders[1]);
}

/* debugfs is mounted only for a moment. The descriptor outlives the mount and the root switch. */
static void open_fault_around(struct trace *trace)
{
	static char file[64];
	const char *folder;

	snprintf(file, sizeof(file), "%s", boot_run_path(DEBUGFS_PATH "/" FAULT_AROUND_NAME));
	trace->fault_around_path = file;
	folder = boot_run_path(DEBUGFS_PATH);
	mkdir(folder, 0700);
	if (mount("debugfs", folder, "debugfs", 0, NULL) == 0) {
		trace_open_fault_around(trace);
		umount2(folder, MNT_DETACH);
	}
	rmdir(folder);
}

/* Enables the optional events while a replay begins. Returns true if page use is traced. */
static bool enable_other_events(const struct trace *trace, bool exact)
{
	exact = exact && kprobes_add(trace, KPROBES_USE) >= 0;
	for (size_t i = 1; i < N_ELEMENTS(trace_events); i++) {
		enum event_meaning meaning = trace_events[i].meaning;

		if (meaning >= (exact ? EVENT_LOOKED_UP : EVENT_PAGES_USED))
			continue;
		/* With one of the events for use missing, used pages would look unused. */
		if (trace_enable(trace, &trace_events[i], NULL) < 0 && meaning >= EVENT_PAGES_USED)
			exact = false;
	}
	return exact;
}

static int open_fifo(const char *path, mode_t mode, int flags, int *ret)
{
	*ret = mkfifo(path, mode) < 0 ? -1 : open(path, flags | O_NONBLOCK);
	return *ret < 0 ? -errno : 0;
}

static void end_trace(struct boot_trace *boot)
{
	uint64_t give_up_ms = sys_uptime_ms() + DRAIN_GRACE_MS;

	trace_stop(&boot->trace);
	boot_remove_run_file(GUARD_FIFO_PATH);
	/* The hang-up tells the recorder to finish. Its open buffers keep the instance busy. */
	closep(&boot->guard_fd);

	while (trace_remove(&boot->trace) == -EBUSY) {
		if (sys_uptime_ms() > give_up_ms || boot_should_stop()) {
			trace_set(&boot->trace, "buffer_size_kb", "1");
			break;
		}
		poll(NULL, 0, 100);
	}
}

static void take_order(struct boot_trace *boot)
{
	char order = GUARD_RELEASE_SWITCH; /* also if the worker has exited */

	if (read(boot->orders[0], &order, sizeof(order)) == 0)
		closep(&boot->orders[0]);
	if (order == GUARD_SUSPEND_FAULT_AROUND && boot->trace.fault_around_fd >= 0 &&
	    trace_suspend_fault_around(&boot->trace, boot_status_fd(), FAULT_AROUND_NAME "=") ==
		    (uint32_t)getpagesize())
		boot_status_append("grain_bytes=%u", getpagesize());
	if (order == GUARD_RELEASE_SWITCH)
		closep(&boot->hold_fd);
}

static void guard(struct boot_trace *boot, const struct settings *settings)
{
	uint64_t deadline_ms = sys_uptime_ms() + settings->deadline_s * UINT64_C(1000);
	enum guard_wakeup wakeup = WAKEUP_IDLE;

	prctl(PR_SET_NAME, (unsigned long)"bootwarm-guard", 0, 0, 0);
	if (enable_other_events(&boot->trace, settings->exact)) {
		open_fault_around(&boot->trace);
		boot_status_append("grain_bytes=%u", FAULT_AROUND_DEFAULT_BYTES);
	}
	while (wakeup != WAKEUP_END && !boot_should_stop()) {
		wakeup = trace_guard_wait(boot->guard_fd, boot->orders[0], deadline_ms);
		if (wakeup == WAKEUP_ORDER)
			take_order(boot);
	}
	closep(&boot->hold_fd);
	end_trace(boot);
}

int boot_trace_start(const struct settings *settings, int root_fd, int hold_fd, struct fault *fault)
{
	AUTO(boot_trace_close)
	struct boot_trace boot = { TRACE_NAMED(TRACE_INSTANCE), -1, -1, { -1, -1 }, hold_fd };
	struct trace *trace = &boot.trace;
	int r = trace_mount(fault) ?: trace_open(trace, fault) ?: trace_create(trace, fault);

	if (r < 0)
		return r;
	r = trace_size_buffer(trace, BUFFER_BYTES) ?: trace_enable(trace, &trace_events[0], NULL);
	if (r >= 0)
		r = trace_set(trace, "tracing_on", "1");
	if (r >= 0)
		r = open_fifo(boot_run_path(SIGNAL_FIFO_PATH), 0622, O_RDWR, &boot.signal_fd);
	if (r >= 0)
		r = open_fifo(boot_run_path(GUARD_FIFO_PATH), 0600, O_RDONLY, &boot.guard_fd);
	if (r >= 0 && (pipe(boot.orders) < 0 || (r = fork()) < 0))
		r = -errno;
	if (r < 0) {
		end_trace(&boot);
		return trace_describe_error(fault, r);
	}
	if (r > 0)
		return TAKE_FD(boot.orders[1]);

	close(root_fd);
	closep(&boot.orders[1]);
	guard(&boot, settings);
	_exit(0);
}

void boot_trace_order(int orders_fd, enum guard_order order)
{
	write_all(orders_fd, &(char){ order }, 1);
}
