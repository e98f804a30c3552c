/* Takes a trace down from outside the process that reads it. */
#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <tracefs.h>
#include <unistd.h>

#include "trace/events.h"
#include "trace/kprobes.h"

void record_undo_trace(const char *name, const char *fault_around_bytes)
{
	AUTO_CLOSE int tracefs_fd = open(TRACEFS_PATH, O_PATH | O_CLOEXEC), setting_fd = -1;
	struct tracefs_instance *instance = tracefs_instance_alloc(TRACEFS_PATH, name);

	if (fault_around_bytes && *fault_around_bytes) {
		setting_fd = open(FAULT_AROUND_PATH, O_WRONLY | O_CLOEXEC);
		write_all(setting_fd, fault_around_bytes, strlen(fault_around_bytes));
	}
	if (instance) {
		/* A reader that is stopped keeps the instance, but not its events. */
		tracefs_instance_file_write(instance, "events/enable", "0");
		tracefs_instance_destroy(instance);
		tracefs_instance_free(instance);
	}
	kprobes_remove(tracefs_fd, name, KPROBES_USE);
	kprobes_remove(tracefs_fd, name, KPROBES_LOOKUPS);
}

bool record_remove_leftovers(const char *fault_around_bytes)
{
	AUTO_CLOSE int guard_fd = open(GUARD_FIFO_PATH, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

	if (guard_fd >= 0 || errno != ENXIO)
		return false;
	record_undo_trace(TRACE_INSTANCE, fault_around_bytes);
	unlink(GUARD_FIFO_PATH);
	return true;
}
