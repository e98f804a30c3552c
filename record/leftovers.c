/* Undoes what the initramfs set up, when its guard was killed before it could. */
#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

#include "blocklist/trace_events.h"

static void write_to(const char *path, int flags, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | flags);

	if (fd >= 0)
		write_all(fd, text, strlen(text));
}

bool record_remove_leftovers(const char *fault_around_bytes)
{
	AUTO_CLOSE int guard_fd = open(GUARD_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	struct tracefs_instance *instance;

	if (guard_fd >= 0 || errno != ENXIO)
		return false;
	instance = tracefs_instance_alloc(TRACEFS_PATH, TRACE_INSTANCE);
	if (instance) {
		tracefs_instance_destroy(instance);
		tracefs_instance_free(instance);
	}
	/* Without O_APPEND, other tracers' probes would go too. */
	write_to(TRACEFS_PATH "/kprobe_events", O_APPEND, "-:" PROBE_GROUP "/\n");
	if (fault_around_bytes)
		write_to("/sys/kernel/debug/" FAULT_AROUND_NAME, 0, fault_around_bytes);
	unlink(GUARD_FIFO_PATH);
	return true;
}
