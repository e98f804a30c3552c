#include "record/command_trace.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tracefs.h>
#include <unistd.h>

#include "trace/kprobes.h"

/* For all CPUs together. */
#define BUFFER_BYTES (32 * MIB)
#define BUFFER_SHARE_OF_MEMORY 32
/* The reader keeps the deadline itself, unless it has been stopped. */
#define GUARD_GRACE_MS 10000
#define FAULT_AROUND_DEFAULT_BYTES (64 * KIB)

static void undo(int lock_fd)
{
	char fault_around[24] = "";

	(void)!pread(lock_fd, fault_around, sizeof(fault_around) - 1, 0);
	record_undo_trace(COMMAND_TRACE_INSTANCE, fault_around);
	(void)!ftruncate(lock_fd, 0);
}

static void guard(int link_fd, int lock_fd, uint32_t deadline_s)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "bootwarm-undo");
	/* Whoever reads the command's output is not to wait for us. */
	link_fd = fcntl(link_fd, F_DUPFD, STDERR_FILENO + 1);
	lock_fd = fcntl(lock_fd, F_DUPFD, STDERR_FILENO + 1);
	dup2(link_fd, STDIN_FILENO);
	dup2(lock_fd, STDOUT_FILENO);
	closefrom(STDERR_FILENO);
	poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1,
	     MIN(deadline_s * UINT64_C(1000) + GUARD_GRACE_MS, INT32_MAX));
	undo(STDOUT_FILENO);
	close(STDOUT_FILENO);
}

/* It is nobody's child here, so that it does not count among the command's. */
static int start_guard(struct command_trace *trace, int lock_fd, uint32_t deadline_s)
{
	int link[2], status = -1;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0)
		return -errno;
	trace->guard_fd = link[0];
	pid = fork();
	if (pid == 0) {
		pid = fork();
		if (pid == 0)
			guard(link[1], lock_fd, deadline_s);
		_exit(pid < 0);
	}
	close(link[1]);
	return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0 ? 0 : -EAGAIN;
}

/* The setting is the whole system's. If it is one page already, it is someone else's to put back.
 */
static uint32_t suspend_fault_around(int lock_fd, uint32_t page_bytes)
{
	AUTO_CLOSE int fd = open(FAULT_AROUND_PATH, O_WRONLY | O_CLOEXEC);
	uint64_t n_bytes;

	if (read_number_file(AT_FDCWD, FAULT_AROUND_PATH, &n_bytes) < 0)
		return FAULT_AROUND_DEFAULT_BYTES;
	if (n_bytes > page_bytes && dprintf(lock_fd, "%u", (unsigned)n_bytes) > 0 &&
	    dprintf(fd, "%u", page_bytes) > 0)
		return page_bytes;
	return n_bytes;
}

static void add_probes(struct command_trace *trace)
{
	AUTO_CLOSE int tracefs_fd = open(TRACEFS_PATH, O_PATH | O_CLOEXEC);

	trace->lookups_error = kprobes_add(tracefs_fd, COMMAND_TRACE_INSTANCE, KPROBES_LOOKUPS);
	if (faccessat(tracefs_fd, ACCESS_EVENT_PATH, F_OK, 0) < 0)
		trace->use_error = kprobes_add(tracefs_fd, COMMAND_TRACE_INSTANCE, KPROBES_USE);
}

static int set_number(struct tracefs_instance *instance, const char *file, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%llu", (unsigned long long)number);
	return tracefs_instance_file_write(instance, file, text);
}

/* A kernel may lack an event. One that it has must work, or silence would pass for no use. */
static int enable_event(struct tracefs_instance *instance, const struct trace_event *event)
{
	const char *system = event->system ?: COMMAND_TRACE_INSTANCE;
	char filter[128], enable[128];

	snprintf(filter, sizeof(filter), "events/%s/%s/filter", system, event->name);
	snprintf(enable, sizeof(enable), "events/%s/%s/enable", system, event->name);
	if (event->meaning == EVENT_TASK_FORKED || event->meaning == EVENT_TASK_EXITED)
		return 0;
	if (event != trace_events && !tracefs_file_exists(instance, enable))
		return 0;
	/* Until the command is executed, the mapped pages are bootwarm's own. */
	if ((event->meaning == EVENT_PAGES_USED || event->meaning == EVENT_PAGES_MAPPED) &&
	    tracefs_instance_file_write(instance, filter, "comm != \"" LAUNCHER_NAME "\"") < 0)
		return -errno;
	return set_number(instance, enable, 1) < 0 ? -errno : 0;
}

static int configure(struct tracefs_instance *instance, pid_t pid, uint32_t page_bytes)
{
	uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * page_bytes;
	uint64_t buffer_bytes = MIN(BUFFER_BYTES, memory_bytes / BUFFER_SHARE_OF_MEMORY);
	int r = 0;

	if (set_number(instance, "buffer_size_kb",
		       buffer_bytes / KIB / sysconf(_SC_NPROCESSORS_ONLN)) < 0 ||
	    tracefs_instance_file_write(instance, "trace_clock", "mono") < 0 ||
	    set_number(instance, "options/overwrite", 0) < 0 ||
	    set_number(instance, "options/event-fork", 1) < 0 ||
	    set_number(instance, "set_event_pid", pid) < 0)
		return -errno;
	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(trace_events); i++)
		r = enable_event(instance, &trace_events[i]);
	return r;
}

static int take_lock(struct fault *fault)
{
	AUTO_CLOSE int fd = open(COMMAND_LOCK_PATH, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		return fault_set(fault, -errno, "cannot open " COMMAND_LOCK_PATH ": %s",
				 strerror(errno));
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return fault_set(fault, -EBUSY, "another command is being recorded");
	return TAKE_FD(fd);
}

int command_trace_start(struct command_trace *trace, pid_t pid, uint32_t deadline_s,
			struct page_log *log, struct fault *fault)
{
	AUTO_CLOSE int lock_fd = take_lock(fault);
	struct timespec now;
	int r;

	if (lock_fd < 0)
		return lock_fd;
	if (access(TRACEFS_PATH "/instances", F_OK) < 0)
		mount("tracefs", TRACEFS_PATH, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
	r = record_check_kernel(fault);
	if (r < 0)
		return r;
	/* An earlier guard may have been killed. */
	undo(lock_fd);
	r = start_guard(trace, lock_fd, deadline_s);
	if (r >= 0 && mkdir(TRACEFS_PATH "/instances/" COMMAND_TRACE_INSTANCE, 0750) < 0)
		r = -errno;
	if (r < 0)
		return fault_set(fault, r, "cannot make a trace instance: %s", strerror(-r));

	add_probes(trace);
	*log = (struct page_log){ .page_bytes = sysconf(_SC_PAGESIZE),
				  .of_command = true,
				  .use_known = trace->use_error == 0 };
	r = trace_reader_open(&trace->reader, COMMAND_TRACE_INSTANCE, fault);
	if (r < 0)
		return r;
	r = configure(trace->reader.instance, pid, log->page_bytes);
	if (r < 0)
		return fault_set(fault, r, "cannot start the trace: %s", strerror(-r));
	if (log->use_known)
		log->fault_around_bytes = suspend_fault_around(lock_fd, log->page_bytes);

	clock_gettime(CLOCK_REALTIME_COARSE, &log->start_time);
	clock_gettime(CLOCK_MONOTONIC, &now);
	log->start_ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
	return 0;
}

void command_trace_done(struct command_trace *trace)
{
	char nothing;

	trace_reader_done(&trace->reader);
	if (shutdown(trace->guard_fd, SHUT_WR) == 0)
		(void)!read(trace->guard_fd, &nothing, sizeof(nothing));
	closep(&trace->guard_fd);
}
