/* Decides how long a command is traced, and tells what this kernel cannot show of it. */
#include "record/command/recording.h"

#include <stdlib.h>

#include "base/syscalls.h"
#include "system/paths.h"
#include "system/root.h"

/* The buffers are emptied this often, since a warm start gives events far faster than a boot. */
#define DRAIN_INTERVAL_MS 20

void command_recording_done(struct command_recording *recording)
{
	command_trace_done(&recording->trace);
	command_done(&recording->command);
	page_log_done(&recording->log);
	profile_done(&recording->profile);
}

static const char *why_no_kprobes(int error)
{
	return error == -ENOENT ? "it needs kprobe events and BTF" : strerror(-error);
}

static void warn_of_missing_events(const struct command_recording *recording)
{
	const struct command_trace *trace = &recording->trace;

	if (trace->lookups_error < 0)
		sink_send(recording->messages,
			  "warning: this kernel cannot show lookups (%s), so links and folders are "
			  "left out, and the list cannot follow a library to its next version",
			  why_no_kprobes(trace->lookups_error));
	if (trace->use_error < 0)
		sink_send(recording->messages,
			  "warning: this kernel cannot show the use of cached pages (%s), so only "
			  "what is read from the disk is recorded",
			  why_no_kprobes(trace->use_error));
	else if (recording->log.fault_around_bytes > recording->log.page_bytes)
		sink_send(recording->messages,
			  "debugfs is closed, so the use of mapped files is seen only to %s",
			  SIZE_TEXT(recording->log.fault_around_bytes));
}

int command_recording_begin(struct command_recording *recording, char *const *words, bool exact)
{
	struct fault fault;
	int r;

	r = command_prepare(&recording->command, words, recording->owner, recording->messages);
	if (r < 0)
		return r;
	r = command_trace_start(&recording->trace, recording->command.pid,
				recording->settings->deadline_s, &recording->log, &fault);
	if (r >= 0 && exact)
		r = trace_check_exact(&fault);
	if (r >= 0 && exact && recording->trace.use_error < 0)
		r = fault_set(&fault, recording->trace.use_error,
			      "this kernel cannot show the use of cached pages: %s",
			      why_no_kprobes(recording->trace.use_error));
	if (r < 0)
		sink_send(recording->messages, "cannot record: %s", fault.text);
	else
		warn_of_missing_events(recording);
	return r;
}

static int collect(struct command_recording *recording)
{
	const struct settings *settings = recording->settings;
	struct trace_reader *reader = &recording->trace.reader;
	struct command *command = &recording->command;
	uint64_t end_ms = sys_uptime_ms() + settings->deadline_s * UINT64_C(1000);
	int r;

	while (command_wait(command, DRAIN_INTERVAL_MS) && !command->abandoned &&
	       sys_uptime_ms() < end_ms) {
		trace_reader_drain(reader, &recording->log);
		/* A child that outlives the command may be the real program, or an endless daemon.
		 */
		if (command->ended)
			end_ms = MIN(end_ms, sys_uptime_ms() + settings->settle_s * UINT64_C(1000));
	}
	r = trace_reader_finish(reader, &recording->log);
	recording->result.n_lost_events = reader->n_lost_events;
	return r;
}

int command_recording_run(struct command_recording *recording)
{
	const char *given_home = recording->owner ? recording->owner->pw_dir : getenv("HOME");
	struct fault fault = { "out of memory" };
	AUTO_FREE char *home = NULL;
	int r = command_release(&recording->command) ? collect(recording) : -ENOEXEC;

	command_trace_done(&recording->trace);
	if (r == -ENOEXEC)
		return r;
	home = realpath(given_home ?: "/root", NULL);
	if (r >= 0)
		r = record_name_pages(&recording->log, recording->settings,
				      PATH_OF("%s" NAMED_FOLDER, home ?: ""), &recording->profile,
				      NULL, &recording->result, &fault);
	if (r < 0)
		sink_send(recording->messages, "nothing was recorded: %s", fault.text);
	return r;
}
