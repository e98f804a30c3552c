/* Turns fault-around off and on again. While it is on, pages near a fault are used unseen. */
#include "trace/trace.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void trace_open_fault_around(struct trace *trace)
{
	trace->fault_around_fd = open(trace->fault_around_path, O_RDWR | O_CLOEXEC);
	if (trace->fault_around_fd < 0)
		trace->fault_around_fd = open(trace->fault_around_path, O_RDONLY | O_CLOEXEC);
}

static bool write_number(int fd, const char *prefix, uint32_t number)
{
	char line[64];

	return write_all(fd, line, snprintf(line, sizeof(line), "%s%u\n", prefix, number)) == 0;
}

uint32_t trace_suspend_fault_around(struct trace *trace, int note_fd, const char *note_prefix)
{
	char text[sizeof(trace->saved_fault_around)] = "";
	uint32_t page_bytes = getpagesize(), old_bytes;

	if (trace->saved_fault_around[0])
		return page_bytes;
	if (read(trace->fault_around_fd, text, sizeof(text) - 1) <= 0)
		return FAULT_AROUND_DEFAULT_BYTES;
	old_bytes = strtoul(text, NULL, 10);
	/* The setting is system-wide. If it is one page already, whoever set that puts it back. */
	if (old_bytes <= page_bytes || !write_number(note_fd, note_prefix, old_bytes) ||
	    !write_number(trace->fault_around_fd, "", page_bytes))
		return old_bytes;
	memcpy(trace->saved_fault_around, text, sizeof(text));
	return page_bytes;
}

void trace_restore_fault_around(struct trace *trace)
{
	write_all(trace->fault_around_fd, trace->saved_fault_around,
		  strlen(trace->saved_fault_around));
	trace->saved_fault_around[0] = '\0';
	closep(&trace->fault_around_fd);
}
