/* Runs a command under a trace, and makes a profile of what it used. */
#pragma once

#include "record/command/launcher.h"
#include "record/command/trace.h"

/* Set the first three fields, and the rest with COMMAND_RECORDING_EMPTY. */
struct command_recording {
	const struct settings *settings;
	const struct passwd *owner; /* NULL for this process's user */
	const struct message_sink *messages;
	struct command command;
	struct command_trace trace;
	struct page_log log;
	struct record_result result;
	struct profile profile;
};

#define COMMAND_RECORDING_EMPTY .command = NO_COMMAND, .trace = NO_COMMAND_TRACE

void command_recording_done(struct command_recording *recording);

/* Both send their errors to messages. Beginning starts the trace, but not yet the command. */
int command_recording_begin(struct command_recording *recording, char *const *words, bool exact);
int command_recording_run(struct command_recording *recording);
