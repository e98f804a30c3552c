/* Opens tracefs and sets up a trace instance, without libtracefs, which needs glibc. */
#include "trace/trace.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define BUFFER_SHARE_OF_MEMORY 32
#define REQUIRED_EVENT_PATH "events/filemap/mm_filemap_add_to_page_cache"

#define NO_TRACEFS_TEXT "this kernel has no tracefs (CONFIG_FTRACE, CONFIG_ENABLE_DEFAULT_TRACERS)"
#define LOCKED_DOWN_TEXT "tracefs is locked down or turned off (see the kernel option lockdown=)"
#define NO_EVENT_TEXT "this kernel lacks the trace event filemap:mm_filemap_add_to_page_cache"

static bool file_mentions(const char *path, const char *word)
{
	AUTO_FREE char *text = NULL;
	size_t n_bytes;

	return read_whole_file(AT_FDCWD, path, MIB, &text, &n_bytes) >= 0 && strstr(text, word);
}

int trace_check_kernel(struct fault *fault)
{
	if (!file_mentions("/proc/filesystems", "\ttracefs\n"))
		return fault_set(fault, -ENODEV, NO_TRACEFS_TEXT);
	if (file_mentions("/sys/kernel/security/lockdown", "[confidentiality]"))
		return fault_set(fault, -EPERM, LOCKED_DOWN_TEXT);
	/* An unmounted tracefs shows no events, but is no fault: the replayer will mount it. */
	if (access(TRACEFS_PATH "/events", F_OK) == 0 &&
	    access(TRACEFS_PATH "/" REQUIRED_EVENT_PATH, F_OK) < 0)
		return fault_set(fault, -ENODEV, NO_EVENT_TEXT);
	return 0;
}

int trace_check_exact(struct fault *fault)
{
	if (access(TRACEFS_PATH "/events", F_OK) < 0 ||
	    access(TRACEFS_PATH "/" USE_EVENT_PATH, F_OK) == 0 ||
	    (access(TRACEFS_PATH "/kprobe_events", F_OK) == 0 &&
	     access(KERNEL_BTF_PATH, F_OK) == 0))
		return 0;
	return fault_set(fault, -ENODEV,
			 "--exact needs Linux 6.12, or else kprobe events and BTF "
			 "(CONFIG_KPROBE_EVENTS, CONFIG_DEBUG_INFO_BTF)");
}

int trace_mount(struct fault *fault)
{
	if (access(TRACEFS_PATH "/instances", F_OK) == 0 ||
	    !mount("tracefs", TRACEFS_PATH, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) ||
	    errno == EBUSY)
		return 0;
	if (errno == EPERM || errno == EACCES)
		return fault_set(fault, -errno, "cannot mount tracefs: %s", strerror(errno));
	return fault_set(fault, -ENODEV, NO_TRACEFS_TEXT);
}

int trace_open(struct trace *trace, struct fault *fault)
{
	trace->tracefs_fd = open(trace->tracefs_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (faccessat(trace->tracefs_fd, "instances", F_OK, 0) < 0)
		return fault_set(fault, -EPERM, LOCKED_DOWN_TEXT);
	if (faccessat(trace->tracefs_fd, REQUIRED_EVENT_PATH, F_OK, 0) < 0)
		return fault_set(fault, -ENODEV, NO_EVENT_TEXT);
	return 0;
}

void trace_close(struct trace *trace)
{
	closep(&trace->tracefs_fd);
	closep(&trace->fault_around_fd);
}

/* The path from the top of tracefs. It lasts until the next call. */
static const char *instance_path(const struct trace *trace, const char *file)
{
	static char path[192];

	snprintf(path, sizeof(path), "instances/%s/%s", trace->name, file);
	return path;
}

int trace_create(const struct trace *trace, struct fault *fault)
{
	if (mkdirat(trace->tracefs_fd, instance_path(trace, ""), 0750) == 0)
		return 0;
	return fault_set(fault, -errno, "cannot make a trace instance: %s", strerror(errno));
}

int trace_remove(const struct trace *trace)
{
	return unlinkat(trace->tracefs_fd, instance_path(trace, ""), AT_REMOVEDIR) < 0 ? -errno : 0;
}

int trace_set(const struct trace *trace, const char *file, const char *value)
{
	AUTO_CLOSE int fd =
		openat(trace->tracefs_fd, instance_path(trace, file), O_WRONLY | O_CLOEXEC, 0);

	return fd < 0 ? -errno : write_all(fd, value, strlen(value));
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

int trace_size_buffer(const struct trace *trace, uint64_t max_bytes)
{
	struct sysinfo memory;
	char text[24];

	if (sysinfo(&memory) == 0)
		max_bytes = MIN(max_bytes, (uint64_t)memory.totalram * memory.mem_unit /
						   BUFFER_SHARE_OF_MEMORY);
	snprintf(text, sizeof(text), "%u", (unsigned)(max_bytes / KIB / count_online_cpus()));
	/* When the buffer is full, drop new events, since the earliest reads matter most. */
	return trace_set(trace, "buffer_size_kb", text)
		       ?: trace_set(trace, "options/overwrite", "0");
}

static int set_for_event(const struct trace *trace, const struct trace_event *event,
			 const char *file, const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), "events/%s/%s/%s", event->system ?: trace->name, event->name,
		 file);
	return trace_set(trace, path, value);
}

int trace_enable(const struct trace *trace, const struct trace_event *event, const char *filter)
{
	int r = filter ? set_for_event(trace, event, "filter", filter) : 0;

	if (r >= 0)
		r = set_for_event(trace, event, "enable", "1");
	return r == -ENOENT && event->meaning != EVENT_PAGES_ADDED ? 0 : r;
}

int trace_describe_error(struct fault *fault, int error)
{
	if (error == -EPERM)
		return fault_set(fault, error, LOCKED_DOWN_TEXT);
	return fault_set(fault, error, "cannot start the trace: %s", strerror(-error));
}
